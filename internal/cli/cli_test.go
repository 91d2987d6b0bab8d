package cli

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"go.uber.org/zap"
	"pgregory.net/rapid"
)

func actsOnTerminal(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

var hostileText = rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.SampledFrom([]rune("\x1b\r\n\t\x7f\u009b\u202e\\\""))))

func TestEscapedTextCannotActOnATerminal(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		got := Escape(hostileText.Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")))
		if strings.ContainsFunc(got, actsOnTerminal) || !utf8.ValidString(got) {
			t.Fatalf("got %q", got)
		}
	})
	if got, want := Escape("é 世界\n\x1b[2J"), `é 世界\n\u001b[2J`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSONOutputIsOneSafeLineWithTheSameValue(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var written bytes.Buffer
		out, want, got := NewOutput(&written, true), hostileText.Draw(t, "text"), ""
		if out.Print(want, "text") != nil || out.Flush() != nil || json.Unmarshal(written.Bytes(), &got) != nil {
			t.Fatalf("wrote %q", &written)
		}
		if got != want || strings.ContainsFunc(strings.TrimSuffix(written.String(), "\n"), actsOnTerminal) {
			t.Fatalf("wrote %q for %q", &written, want)
		}
	})
}

func TestACellCannotBreakItsTable(t *testing.T) {
	t.Parallel()
	var written bytes.Buffer
	out := NewOutput(&written, false)
	table := out.Table("KIND", "N")
	if table.Row(nil, "a\tb\nc", 1) != nil || table.Close() != nil || out.Flush() != nil {
		t.Fatal("cannot write")
	}
	if want := "KIND     N\na\\tb\\nc  1\n"; written.String() != want {
		t.Errorf("got %q, want %q", &written, want)
	}
}

func TestEveryLogLineIsKeptAndEscaped(t *testing.T) {
	t.Parallel()
	for _, asJSON := range []bool{false, true} {
		var written bytes.Buffer
		log, err := NewLogger(&written, "info", asJSON)
		if err != nil {
			t.Fatal(err)
		}
		for range 500 {
			log.Error("dead", zap.String("error", "a\n\x1b\u009b\u202e"))
		}
		if got := strings.Count(written.String(), `"a\n\u001b\u009b\u202e"}`+"\n"); got != 500 {
			t.Errorf("%d of 500 lines, starting %.100q", got, &written)
		}
	}
}

func TestDurationsTakeDaysAndNeedAUnit(t *testing.T) {
	t.Parallel()
	const refused = -1
	for text, want := range map[string]time.Duration{
		"0": 0, "1.5s": 1500 * time.Millisecond, "7d": 168 * time.Hour, "1d12h": 36 * time.Hour, "0.5d": 12 * time.Hour,
		"": refused, "10": refused, "-1s": refused, "1d-1h": refused, "1d5": refused, "999999d": refused,
	} {
		got := Duration{refused}
		if err := got.UnmarshalText([]byte(text)); got.Duration != want || (err != nil) != (want == refused) {
			t.Errorf("%q gives %v, %v; want %v", text, got.Duration, err, want)
		}
	}
}

func TestAPrintedTimeCanBeTypedBack(t *testing.T) {
	t.Parallel()
	want := time.Date(2030, 1, 31, 9, 0, 0, 0, time.UTC)
	for _, text := range []string{Stamp(want), "2030-01-31T10:00:00+01:00"} {
		var got Time
		if err := got.UnmarshalText([]byte(text)); err != nil || !got.Equal(want) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}
