package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/reboundq/rebound/queue"
)

func templateFuncs(now func() time.Time) template.FuncMap {
	return template.FuncMap{
		"number":     number[int64],
		"count":      count[int64],
		"wide":       func(n int) int64 { return int64(n) },
		"span":       span,
		"relative":   func(t time.Time) string { return relative(t, now()) },
		"since":      func(t time.Time) string { return span(now().Sub(t)) },
		"clip":       clip,
		"shorten":    shorten,
		"splitTail":  splitTail,
		"preview":    preview,
		"hasDueTime": hasDueTime,
		"stepLink":   stepLink,
		"query":      func(pairs ...string) string { return strings.TrimPrefix(link("", pairs...), "./?") },
		"sentence":   sentence,
		"join":       strings.Join,
		"link":       link,
		"relink":     relink,
		"list":       func(items ...any) []any { return items },
		"depths":     depths,
		"selector":   selector,
		"target":     func(task queue.Info) url.Values { return url.Values{"task": {selector(task)}} },
		"attempt":    func(task queue.Info) int { return task.RetryCount + 1 },
	}
}

// number writes 1234567 as 1,234,567.
func number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// count writes "1 task" or "2,000 tasks".
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// brief writes a number in a few characters, as 0.25, 12.5k or 3M.
func brief(n float64) string {
	units := []string{"", "k", "M", "G"}
	for ; n >= 999.5 && len(units) > 1; units = units[1:] {
		n /= 1000
	}
	if n < 1 {
		return strconv.FormatFloat(n, 'g', 2, 64)
	}
	return fmt.Sprintf("%.3g%s", n, units[0])
}

// span writes a length of time in its two largest units, as 3h 20m.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	both := func(large time.Duration, largeName string, small time.Duration, smallName string) string {
		return strings.TrimSuffix(fmt.Sprintf("%d%s %d%s", d/large, largeName, d%large/small, smallName), " 0"+smallName)
	}
	switch {
	case d >= day:
		return both(day, "d", time.Hour, "h")
	case d >= time.Hour:
		return both(time.Hour, "h", time.Minute, "m")
	case d >= time.Minute:
		return both(time.Minute, "m", time.Second, "s")
	case d >= time.Second:
		return fmt.Sprintf("%ds", d/time.Second)
	case d >= time.Millisecond:
		return fmt.Sprintf("%dms", d.Milliseconds())
	}
	return "<1ms"
}

func relative(t, now time.Time) string {
	d := now.Sub(t).Abs()
	if d >= 10*time.Minute {
		d = d.Truncate(time.Minute)
	}
	switch {
	case d < time.Second:
		return "now"
	case t.After(now):
		return "in " + span(d)
	}
	return span(d) + " ago"
}

// clip cuts text to what a table cell could show.
func clip(text string) string { return shorten(cellLength, text) }

const cellLength = 200

func shorten(most int, text string) string {
	if cut := fmt.Sprintf("%.*s", most, text); len(cut) < len(text) {
		return cut + "…"
	}
	return text
}

// splitTail parts a name from its last few characters, which stay when it is cut.
func splitTail(name string) [2]string {
	runes := []rune(name)
	at := max(len(runes)-6, 0)
	return [2]string{string(runes[:at]), string(runes[at:])}
}

// preview is a task's payload for a table cell.
func preview(task queue.Info) string {
	if task.Binary {
		return count(len(task.Payload), "byte")
	}
	return clip(string(task.Payload[:min(len(task.Payload), utf8.UTFMax*cellLength+1)]))
}

// sentence writes an error for a page.
func sentence(err error) string {
	first, size := utf8.DecodeRuneInString(err.Error())
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(err.Error()[size:], ".") + "."
}

// link returns the relative address of a page, with a query of names and values.
// It leaves out a name whose value is empty.
func link(page string, pairs ...string) string { return relink(page, nil, pairs...) }

// relink is link on top of another query.
func relink(page string, base url.Values, pairs ...string) string {
	query := url.Values{}
	maps.Copy(query, base)
	for i := 0; i+1 < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return strings.TrimSuffix(cmp.Or(page, "./")+"?"+query.Encode(), "?")
}

// depth is how many tasks of a queue are in one state, and where they are listed.
type depth struct {
	State queue.State
	Count int64
	Link  string
}

func depths(s queue.Stats) []depth {
	of := func(state queue.State, n int64) depth {
		return depth{state, n, link("tasks", "state", string(state), "queue", s.Queue)}
	}
	return []depth{
		of(queue.Ready, s.Ready), of(queue.Running, s.Running), of(queue.Scheduled, s.Scheduled),
		of(queue.Retrying, s.Retrying), of(queue.Waiting, s.Waiting), {queue.Dead, s.Dead, link("dead", "queue", s.Queue)},
	}
}

func addUp(queues []queue.Stats) (sum queue.Stats) {
	for _, s := range queues {
		sum.Ready += s.Ready
		sum.Running += s.Running
		sum.Scheduled += s.Scheduled
		sum.Retrying += s.Retrying
		sum.Waiting += s.Waiting
		sum.Dead += s.Dead
	}
	return sum
}
