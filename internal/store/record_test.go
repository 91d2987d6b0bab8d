package store

import (
	"encoding/hex"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/reboundq/rebound/retry"
)

// fillFields gives every exported field below value a random content, so that a
// field that the codec forgets fails the round trip.
func fillFields(t *rapid.T, value reflect.Value) {
	for field, v := range value.Fields() {
		switch {
		case !field.IsExported() || field.Name == "Damage" || rapid.IntRange(0, 3).Draw(t, "skip") == 0:
		case v.Kind() == reflect.Struct:
			fillFields(t, v)
		case v.Kind() == reflect.String:
			v.SetString(rapid.String().Draw(t, field.Name))
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		case v.Kind() == reflect.Int:
			v.SetInt(int64(rapid.Int32Min(0).Draw(t, field.Name)))
		case v.Kind() == reflect.Int64:
			v.SetInt(rapid.Int64().Draw(t, field.Name))
		case v.Kind() == reflect.Float64:
			v.SetFloat(rapid.Float64Range(0.1, 9).Draw(t, field.Name))
		case v.Type() == reflect.TypeFor[map[string]string]():
			v.Set(reflect.ValueOf(rapid.MapOfN(rapid.String(), rapid.String(), 1, 3).Draw(t, field.Name)))
		default:
			t.Fatalf("teach this test to fill %s", field.Name)
		}
	}
}

func TestEveryFieldOfARecordSurvivesStorage(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var want, got Record
		var attempt Attempt
		fillFields(t, reflect.ValueOf(&want).Elem())
		fillFields(t, reflect.ValueOf(&attempt).Elem())
		want.SetHistory([]Attempt{attempt})
		stored := want.Encode()
		got.decode(want.Ref, stored.record)
		if stored.history != "" {
			got.history = stored.history
		}
		if !reflect.DeepEqual(got, want) || !slices.Equal(got.History(), []Attempt{attempt}) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		var plain map[int]msgpack.RawMessage
		if err := msgpack.Unmarshal([]byte(stored.record), &plain); err != nil {
			t.Fatalf("it is not msgpack: %v", err)
		}
	})
}

// formatOne is a record as format 1 stores it. It must open in every version.
const formatOne = "de001801aa656d61696c2e73656e6402c4087b22746f223a317d05a36b65790681a168a17607a26964080309cf0000000df8" +
	"4758000ace3b9aca000bcb3ff80000000000000ccf0000034630b8a0000dcbbff00000000000000ecf0000068c617140000f" +
	"cf000001a2d7580680100211cf000001a2d7567fe0120113cf000001a2d754f940140415c42f91de0008010302cf000001a2" +
	"d758c9d003ce3b9aca0004a17705a4626f6f6d06a173070408a965786861757374656417a965786861757374656418a86162" +
	"63643132333419cf000001a2d7598d201a031bcf0000000df8475800"

func formatOneRecord() Record {
	r := Record{
		Ref: "x01k9lm3p0000000000001", Kind: "email.send", Payload: `{"to":1}`, Token: "key", Headers: map[string]string{"h": "v"},
		GivenID: "id",
		Tries:   3, Timeout: time.Minute, Policy: retry.Policy{Initial: time.Second, Factor: 1.5, MaxInterval: time.Hour, Jitter: retry.None, MaxElapsed: 2 * time.Hour},
		ReadyAt: 1798909200000, Retries: 2, FirstTry: 1798909100000, Crashes: 1, Unhandled: 1798909000000, Replays: 4,
		Reason: "exhausted", Cause: "abcd1234", DiedAt: 1798909300000, Applied: Settings{Tries: 3, Timeout: time.Minute},
	}
	r.AddAttempt(Attempt{Number: 3, StartedAt: 1798909250000, Duration: time.Second, Worker: "w", Error: "boom", Stack: "s", Reason: "exhausted"})
	return r
}

func TestARecordOfFormatOneKeepsOpening(t *testing.T) {
	t.Parallel()
	want := formatOneRecord()
	stored, _ := hex.DecodeString(formatOne)
	var got Record
	if got.decode(want.Ref, string(stored)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v, which is stored as %x", got, want, want.encode())
	}
}

func FuzzDecodeKeepsTheBytesOfADamagedRecord(f *testing.F) {
	whole := formatOneRecord()
	for _, seed := range []string{whole.encode(), whole.encode() + "\x00", whole.history, "junk", "\x81\x02\xc6\xff\xff\xff\xff", "\x81\x06\xdf\xff\xff\xff\xff", "\x81\x7f\x01", "\xc0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		var r, again Record
		r.decode("ref", stored)
		if r.Damage != nil && r.Payload != stored {
			t.Fatalf("%q became %q", stored, r.Payload)
		}
		encoded := r.encode()
		if again.decode("ref", encoded); again.Damage != nil || again.encode() != encoded {
			t.Fatalf("%q does not survive a rewrite: %v", stored, again.Damage)
		}
		history := Record{history: stored}
		if history.AddAttempt(Attempt{Error: "last"}); history.History()[len(history.History())-1].Error != "last" {
			t.Fatalf("nothing can follow the history %q", stored)
		}
	})
}

func TestEveryCutOfARecordIsDamage(t *testing.T) {
	t.Parallel()
	whole := formatOneRecord()
	stored := whole.encode()
	for n := range len(stored) {
		var r Record
		if r.decode("ref", stored[:n]); r.Damage == nil || errors.Is(r.Damage, ErrMissing) != (n == 0) {
			t.Errorf("cut to %d bytes: %v", n, r.Damage)
		}
	}
}

func TestAHistoryKeepsTheFirstAndTheLatestTwenty(t *testing.T) {
	t.Parallel()
	var r Record
	for n := range 1100 {
		r.AddAttempt(Attempt{Number: n + 1})
	}
	if got := r.History(); len(got) != 21 || got[0].Number != 1 || got[1].Number != 1081 || got[20].Number != 1100 {
		t.Errorf("%+v", got)
	}
}

func TestErrorTextIsStoredValidAndShort(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")), rapid.IntRange(0, 3000).Draw(t, "times"))
		got := CleanText(text)
		if !utf8.ValidString(got) || len(got) > 4096 || CleanText(got) != got || (utf8.ValidString(text) && len(text) <= 4096 && got != text) {
			t.Fatalf("%d bytes became %q", len(text), got)
		}
	})
}

func TestRefsRiseEvenWhenTheClockFalls(t *testing.T) {
	t.Parallel()
	s := &Store{started: time.Now()}
	last := ""
	for i := range int64(5000) {
		now := 1798909200000 + i/100 - i%7*3
		s.setClock(now)
		ref := s.NewRef(false)
		if ref <= last || len(ref) != refLength || refMade(ref) < now {
			t.Fatalf("%s after %s", ref, last)
		}
		last = ref
	}
}
