package dlq_test

import (
	"strings"
	"testing"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
)

func TestAPatchChangesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	d := newDesk(t, redistest.Mini(t))
	cases := []struct{ payload, patch, want string }{
		{`{"z":9007199254740993,"a":"<b>\u00e9","n":1.10}`, `{"id":18446744073709551615}`, `{"z":9007199254740993,"a":"<b>\u00e9","n":1.10,"id":18446744073709551615}`},
		{`{"a":{"b":"c","keep":null},"x":1}`, `{"a":{"b":"d","c":null},"x":null}`, `{"a":{"b":"d","keep":null}}`},
		{`{"a":[1]}`, `{"a":[{"b":null}]}`, `{"a":[{"b":null}]}`},
		{`{"a":[1]}`, `{"a":{"bb":{"ccc":null}}}`, `{"a":{"bb":{}}}`},
		{` { "\u0061" : {"b":1} , "c.d":2 } `, "\n{\"a\": 3, \"c.d\": \"*\"}", `{"\u0061":3,"c.d":"*"}`},
	}
	var tasks []queue.Task
	for _, c := range cases {
		tasks = append(tasks, jsonTask(c.payload))
	}
	for i, id := range d.kill(tasks...) {
		d.did(1, 0)(d.dead.Edit(t.Context(), byID(id), dlq.Edit{Patch: []byte(cases[i].patch)}, dlq.Options{}))
		if got := d.get(id).Payload; string(got) != cases[i].want {
			t.Errorf("%+v: got %s", cases[i], got)
		}
	}
}

func TestAnEditKeepsTheOriginalAndTheKeyAtAnySize(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		for _, original := range []string{`{"a":0}`, padded(`"a":0`)} {
			id := d.kill(jsonTask(original))[0]
			key := d.get(id).IdempotencyKey
			for _, payload := range []string{`{"a":1}`, padded(`"a":2`), padded(`"a":3`), `{"a":4}`} {
				d.did(1, 0)(d.dead.Edit(t.Context(), byID(id), dlq.Edit{Payload: []byte(payload)}, dlq.Options{}))
				if got := d.get(id); string(got.Payload) != payload || string(got.OriginalPayload) != original || got.IdempotencyKey != key {
					t.Fatalf("after %.9s: %.9s, first %.9s, key %s", payload, got.Payload, got.OriginalPayload, got.IdempotencyKey)
				}
			}
			d.did(1, 0)(d.dead.Edit(t.Context(), byID(id), dlq.Edit{NewKey: true}, dlq.Options{}))
			d.did(1, 0)(d.dead.Replay(t.Context(), byID(id), dlq.ReplayOptions{}))
			var runs rig.Log[[2]string]
			d.work(func(j *job) error { runs.Add([2]string{string(j.Payload), j.IdempotencyKey}); return errDown })
			if got := runs.All(); len(got) != 1 || got[0][0] != `{"a":4}` || got[0][1] == key {
				t.Errorf("the handler got %q, and the old key is %s", got, key)
			}
			d.did(1, 0)(d.dead.Edit(t.Context(), byID(id), dlq.Edit{Restore: true}, dlq.Options{}))
			if got := d.get(id).Payload; string(got) != original {
				t.Errorf("restored %.20s", got)
			}
		}
	})
}

func TestAnEditSkipsWhatItDoesNotFit(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		ids := d.kill(jsonTask(`{"a":1}`), jsonTask(`{"a":2}`), jsonTask(`[1]`), bytesKind.Task([]byte(`{"a":1}`)))
		patch := dlq.Edit{Patch: []byte(`{"a":2}`)}
		d.did(1, 3)(d.dead.Edit(t.Context(), all, patch, dlq.Options{DryRun: true}))
		d.did(1, 3)(d.dead.Edit(t.Context(), all, patch, dlq.Options{}))
		d.did(1, 3)(d.dead.Edit(t.Context(), all, dlq.Edit{Payload: []byte("\xff")}, dlq.Options{}))
		for _, bad := range []dlq.Edit{{}, {Patch: []byte(`[]`)}, {Patch: []byte(`{`)}, {Restore: true, Payload: []byte(`1`)}} {
			if _, err := d.dead.Edit(t.Context(), all, bad, dlq.Options{}); err == nil {
				t.Errorf("%+v is taken", bad)
			}
		}

		r := d.did(0, 1)(d.dead.Edit(t.Context(), byID(ids[0]), dlq.Edit{Patch: []byte(`{"b":1}`)}, dlq.Options{Confirm: func(int) error {
			_, err := d.dead.Edit(t.Context(), byID(ids[0]), dlq.Edit{Patch: []byte(`{"a":3}`)}, dlq.Options{})
			return err
		}}))
		if got := d.get(ids[0]).Payload; string(got) != `{"a":3}` || !strings.Contains(r.Skips[0].Why, "edited") {
			t.Errorf("two edits at once left %s and said %+v", got, r)
		}
	})
}
