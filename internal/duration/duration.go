// Package duration reads lengths of time as users type them.
package duration

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"
)

var daysPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(.*)$`)

// Parse reads Go's form, which may start with days, as in 500ms, 1h30m or 7d. It
// refuses a negative duration.
func Parse(text string) (time.Duration, error) {
	days, rest := 0.0, text
	if m := daysPattern.FindStringSubmatch(rest); m != nil {
		days, _ = strconv.ParseFloat(m[1], 64) // too large is +Inf, which is refused below
		rest = "0s" + m[2]
	}
	parsed, err := time.ParseDuration(rest)
	whole := days * float64(24*time.Hour)
	if err != nil || parsed < 0 || whole+float64(parsed) >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is not a duration such as 500ms, 30s, 1h30m or 7d", text)
	}
	return time.Duration(whole) + parsed, nil
}
