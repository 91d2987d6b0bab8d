package dlq_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
)

func (d desk) export(f queue.Filter) string {
	d.T.Helper()
	var file strings.Builder
	if n := must(d.dead.Export(d.T.Context(), f, &file))(d.T); n != strings.Count(file.String(), "\n") {
		d.T.Fatalf("%d tasks are not one a line: %s", n, &file)
	}
	return file.String()
}

// exported returns the fields of a task that users see.
func exported(task queue.Info) map[string]any {
	fields := map[string]any{}
	for field, value := range reflect.ValueOf(task).Fields() {
		if field.IsExported() {
			fields[field.Name] = value.Interface()
		}
	}
	return fields
}

func TestARoundTripLosesNothingAndIsSafeToRepeat(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		tasks := []queue.Task{
			jsonTask(" {\n \"big\": 18446744073709551615, \"html\": \"<&>\u2028\" }\r\n", queue.Header("trace", "é"), queue.Timeout(time.Minute)),
			jsonTask(padded(`"a":1`), queue.ID("mine \"1\""), queue.In("other")),
			jsonTask("{\"a\":\"<\u2028\u2029\",\"a\":\"\\u00e9\\/\\ud800\",\"n\":1.0E2}"), jsonTask("\"\xff\""),
			jsonTask(`null`), jsonTask(`"aGk="`), bytesKind.Task(nil), bytesKind.Task([]byte(`{}`)),
		}
		for seed := range 20 {
			tasks = append(tasks, bytesKind.Task(rapid.SliceOfN(rapid.Byte(), seed*seed*5, -1).Example(seed)))
		}
		for i := range tasks {
			tasks[i] = tasks[i].With(queue.MaxRetries(1), rig.Quick)
		}
		ids := d.Put(tasks...)
		fail := func(j *job) error {
			if j.RetryCount == 0 {
				panic("boom")
			}
			return errors.New("line 1\nline 2")
		}
		d.work(fail)
		d.did(1, 0)(d.dead.Edit(t.Context(), byID(ids[1]), dlq.Edit{Patch: []byte(`{"a":2}`), NewKey: true}, dlq.Options{}))
		d.did(2, 0)(d.dead.Replay(t.Context(), byID(ids[:2]...), dlq.ReplayOptions{}))
		d.work(fail)

		file, n := d.export(all), len(ids)
		to := newDesk(t, redistest.Mini(t))
		to.did(n, n)(to.dead.Import(t.Context(), strings.NewReader(file+file)))
		for _, id := range ids {
			if got, want := exported(to.get(id)), exported(d.get(id)); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %.300v\nwant %.300v", got, want)
			}
		}
		to.did(n, 0)(to.dead.Replay(t.Context(), all, dlq.ReplayOptions{}))
		to.did(0, n)(to.dead.Import(t.Context(), strings.NewReader(file)))
	})
}

func TestImportTakesFilesAsPeopleSaveAndMendThem(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		ids := d.kill(jsonTask(`{ "to": "old" }`), bytesKind.Task([]byte{0xff}, queue.ID("mine")))
		before := d.get(ids[1])
		listed := must(json.Marshal(before))(t)
		file := "\ufeff" + strings.ReplaceAll(d.export(byID(ids[0])), "old", "new") + "\r\n  " + string(listed)
		d.did(2, 0)(d.dead.Purge(t.Context(), all, dlq.Options{}))
		d.did(2, 0)(d.dead.Import(t.Context(), strings.NewReader(file)))
		d.did(0, 2)(d.dead.Import(t.Context(), strings.NewReader(file)))
		if got := d.get(ids[0]).Payload; string(got) != `{"to":"new"}` {
			t.Errorf("the mended payload is %s", got)
		}
		if got := d.get("mine"); string(got.Payload) != "\xff" || got.IdempotencyKey != before.IdempotencyKey || got.Error != before.Error {
			t.Errorf("from a listing: %+v", got)
		}
	})
}

func TestImportTakesAListingWithEveryFieldSet(t *testing.T) {
	t.Parallel()
	d, now := newDesk(t, redistest.Mini(t)), time.Now()
	listed := must(json.Marshal(queue.Info{
		ID: "a", Queue: "default", Kind: "json", State: queue.Dead, Payload: []byte("1"), OriginalPayload: []byte("2"),
		MaxRetries: 1, Timeout: time.Second, Policy: retry.Default(), Replays: 1, EnqueuedAt: now, DueAt: now, Worker: "w",
		Flow: "f", Step: "s", CycleCount: 2, Progress: queue.Progress{Done: 1}, EndedAt: now, Result: []byte("r"), BinaryResult: true,
		Attempts: []queue.Attempt{{Number: 1, Stack: "s", Replay: 1, Reason: queue.Permanent}},
	}))(t)
	d.did(1, 0)(d.dead.Import(t.Context(), strings.NewReader(string(listed))))
}

func TestEachFieldThatTheManualLetsPeopleEditTakesEffect(t *testing.T) {
	t.Parallel()
	d := newDesk(t, redistest.Mini(t))
	d.kill(jsonTask(`{ "to": "old" }`))
	edits := map[string]any{
		"id": "new", "queue": "other", "kind": "renamed", "payload": "mended", "headers": map[string]any{"a": "b"},
		"idempotency_key": "fresh", "key": "acme", "ordered": true, "unique": "u", "unique_for_ms": 1000.0,
		"reason": "crashed", "cause": "0123abcd", "died_at": "2020-01-31T09:00:00Z",
		"attempts": []any{map[string]any{"number": 1.0, "started_at": "2020-01-31T08:00:00Z", "duration_ms": 5.0, "worker": "w", "error": "e"}},
	}
	line := fieldsOf(t, d.export(all))
	maps.Copy(line, edits)
	d.did(1, 0)(d.dead.Purge(t.Context(), all, dlq.Options{}))
	d.did(1, 0)(d.dead.Import(t.Context(), strings.NewReader(string(must(json.Marshal(line))(t)))))
	got := fieldsOf(t, d.export(all))
	for name, want := range edits {
		if !reflect.DeepEqual(got[name], want) {
			t.Errorf("%s is %v, want %v", name, got[name], want)
		}
	}
}

func TestImportKnowsATaskByItsID(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		ids := d.kill(jsonTask(`1`), jsonTask(`2`, queue.ID("order-7")), jsonTask(`3`, queue.Key("acme")))
		load := func(done, skipped int, file string) {
			t.Helper()
			d.did(done, skipped)(d.dead.Import(t.Context(), strings.NewReader(file)))
		}
		for _, id := range ids {
			line := d.export(byID(id))
			renamed := func(to string) string { return strings.Replace(line, `"id":"`+id, `"id":"`+id+to, 1) }
			load(2, 1, renamed("-b")+renamed("-c")+line)
			load(0, 1, renamed("-b"))
			if got, want := d.get(id+"-c").Payload, d.get(id).Payload; string(got) != string(want) {
				t.Errorf("the copy of %s has the payload %s", id, got)
			}
		}

		// A key gives a plain task another ref.
		plain := d.export(byID(ids[0]))
		keyed := strings.Replace(plain, `"kind":`, `"key":"acme","kind":`, 1)
		d.did(1, 0)(d.dead.Purge(t.Context(), byID(ids[0]), dlq.Options{}))
		load(1, 1, keyed+plain)
		load(0, 1, plain)
		d.holds("default", 0, 9)
	})
}

// The file is what the first release exported. It must never be rewritten.
func TestAnExportOfFormatOneKeepsOpening(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		file := string(must(os.ReadFile("testdata/format1.jsonl"))(t))
		d.did(3, 0)(d.dead.Import(t.Context(), strings.NewReader(file)))
		var got []map[string]any
		for task, err := range d.dead.Tasks(t.Context(), all) {
			got = append(got, fieldsOf(t, inUTC(t, string(must(json.Marshal(must(task, err)(t)))(t)))))
		}
		var want []map[string]any
		for line := range strings.Lines(string(must(os.ReadFile("testdata/format1_listed.jsonl"))(t))) {
			want = append(want, fieldsOf(t, inUTC(t, line)))
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	})
}

var timeText = regexp.MustCompile(`\d{4}-\d\d-\d\dT[^"]+`)

// inUTC rewrites a line so that the zone of its times does not matter.
func inUTC(t *testing.T, line string) string {
	t.Helper()
	return timeText.ReplaceAllStringFunc(line, func(at string) string { return must(time.Parse(time.RFC3339, at))(t).UTC().String() })
}

func fieldsOf(t *testing.T, line string) (fields map[string]any) {
	t.Helper()
	if err := json.Unmarshal([]byte(line), &fields); err != nil {
		t.Fatal(err)
	}
	return fields
}

const goodLine = `{"id":"a","queue":"default","kind":"json","payload":1`

var badLines = map[string]string{
	goodLine:                                  "unexpected end",
	`[1]`:                                     "not a JSON object",
	`{"payload":1}`:                           `"id" is empty`,
	`{"id":"b","queue":"q","kind":"k"}`:       `"payload" is missing`,
	goodLine + `,"binary":true}`:              "base64",
	goodLine + `,"reason":"tired"}`:           "tired",
	goodLine + `,"died_at":"today"}`:          "today",
	goodLine + `,"record":"wQ=="}`:            "damaged",
	goodLine + `,"headers":{"":"x"}}`:         "empty",
	goodLine + `,"attempts":[{"number":-1}]}`: "out of range",

	`[{"id":"a"}]`:                                "jq -c '.[]'",
	goodLine + `} {}`:                             "after top-level value",
	goodLine + `,"qeueu":"other"}`:                `unknown field "qeueu"`,
	goodLine + `,"state":"dead","qeueu":"other"}`: `unknown field "qeueu"`,
	goodLine + `,"attempts":[{"eror":"x"}]}`:      `unknown field "eror"`,
	goodLine + `,"max_retries":3}`:                `"max_retries" cannot be set`,
	goodLine + `,"key":7}`:                        `"key": expected a string, not this number`,
	goodLine + `,"headers":[]}`:                   `"headers": expected an object, not this array`,
	goodLine + `,"record":1}`:                     `"record": expected a string in base64, not this number`,
	goodLine + `,"record":"?"}`:                   `"record": illegal base64`,
	goodLine + `,"died_at":1}`:                    `"died_at": expected a time`,
	goodLine + `,"attempts":[{"number":"1"}]}`:    `"attempts.0.number": expected a whole number, not this string`,
}

func TestImportNamesABadLineAndKeepsWhatCameBefore(t *testing.T) {
	t.Parallel()
	d := newDesk(t, redistest.Mini(t))
	for bad, want := range badLines {
		r, err := d.dead.Import(t.Context(), strings.NewReader(fmt.Sprintf("%s}\n\n%s\n%[1]s,\"id\":\"after\"}", goodLine, bad)))
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Go ") || r.Done+r.Skipped != 1 {
			t.Errorf("%s: got %+v and %v, want %q", bad, r, err, want)
		}
	}
	d.holds("default", 0, 1)
}

func FuzzImport(f *testing.F) {
	for line := range badLines {
		f.Add(line)
	}
	f.Add(goodLine + `,"record":"3gABEAM=","attempts":[{"duration_ms":1e300}]}`)
	server := redistest.Mini(f)
	f.Fuzz(func(t *testing.T, line string) {
		d := newDesk(t, server)
		r, _ := d.dead.Import(t.Context(), strings.NewReader(line))
		for _, problem := range d.Broken() {
			t.Error(problem)
		}
		d.did(r.Done, 0)(d.dead.Purge(t.Context(), all, dlq.Options{}))
	})
}
