package queue_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reboundq/rebound/queue"
)

func filterMatches(t rapid.TB, f queue.Filter, task queue.Info) bool {
	t.Helper()
	match, err := queue.Matcher(f)
	if err != nil {
		t.Fatalf("%+v: %v", f, err)
	}
	return match(&task)
}

func TestAFilterNeedsEveryFieldAndAnyValueOfEach(t *testing.T) {
	t.Parallel()
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	task := queue.Info{
		ID: "a", Queue: "mail", Kind: "send", Key: "acme", State: queue.Dead, Reason: queue.Permanent,
		Cause: "0123abcd", Error: "HTTP 404 Not Found", DiedAt: noon, EnqueuedAt: noon.Add(-time.Hour),
	}
	for want, filters := range map[bool][]queue.Filter{
		true: {
			{}, {IDs: []string{"b", "a"}}, {Queues: []string{"mail"}, Kinds: []string{"send"}, Keys: []string{"acme"}},
			{Reasons: []queue.Reason{queue.Permanent}}, {Causes: []string{"0123abcd"}}, {Errors: []string{"503", "not found"}},
			{Since: noon, Until: noon.Add(1)},
		},
		false: {
			{IDs: []string{"b"}}, {Queues: []string{"mai"}}, {Kinds: []string{"Send"}, All: true}, {Keys: []string{"other"}},
			{Reasons: []queue.Reason{queue.Crashed}}, {Causes: []string{"0123abce"}}, {Errors: []string{".*"}},
			{Since: noon.Add(1)}, {Until: noon}, {IDs: []string{"a"}, Kinds: []string{"other"}},
		},
	} {
		for _, f := range filters {
			if filterMatches(t, f, task) != want {
				t.Errorf("%+v: want %v", f, want)
			}
		}
	}
	if task.State = queue.Ready; !filterMatches(t, queue.Filter{Until: noon}, task) {
		t.Error("a live task is not matched by the time of its enqueue")
	}
}

func TestWhereComparesOnePayloadFieldExactly(t *testing.T) {
	t.Parallel()
	task := queue.Info{Payload: []byte(`{"customer":{"id":42,"ref":"42","name":"Zo\u00eb = x"},"big":9007199254740993,
		"price":1.50,"ok":true,"gone":null,"note":"","a.b":1,"items":[{"sku":"A7"}]}`)}
	for want, conditions := range map[bool][]string{
		true: {
			"customer.id=42", "customer.id = 42.0", "customer.ref=42", `customer.ref="42"`, "customer.name=Zoë = x", "big=9007199254740993",
			"price=1.5", "ok=true", "gone=null", `note=""`, `a\.b=1`, "items.0.sku=A7",
		},
		false: {
			`customer.id="42"`, "customer.id=4", "customer.ref=42.0", "big=9007199254740992", "missing=null", `missing=""`, "gone=0",
			"ok=1", "cust*.id=42", "items.#=1", "@this.ok=true", "a.b=1",
		},
	} {
		for _, c := range conditions {
			if filterMatches(t, queue.Filter{Where: []string{"ok=true", c}}, task) != want {
				t.Errorf("%s: want %v", c, want)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		n, step := rapid.Int64().Draw(t, "n"), rapid.Int64Range(-1, 1).Draw(t, "step")
		f := queue.Filter{Where: []string{fmt.Sprintf("id=%d", n+step)}}
		if filterMatches(t, f, queue.Info{Payload: fmt.Appendf(nil, `{"id":%d}`, n)}) != (step == 0) {
			t.Fatalf("%v against %d", f.Where, n)
		}
	})
}

func TestAnEmptyOrMistypedFilterValueIsRefused(t *testing.T) {
	t.Parallel()
	for want, filters := range map[string][]queue.Filter{
		"empty": {
			{IDs: []string{}}, {IDs: []string{"a", ""}}, {Queues: []string{""}}, {Kinds: []string{}}, {Keys: []string{" "}},
			{Reasons: []queue.Reason{""}}, {Causes: []string{}}, {Errors: []string{" "}}, {Where: []string{""}},
			{Where: []string{"a="}}, {Where: []string{"a..b=1"}},
		},
		"exhausted":      {{Reasons: []queue.Reason{"exhaused"}}},
		"8 characters":   {{Causes: []string{"timeout"}}},
		"customer.id=42": {{Where: []string{"a"}}, {Where: []string{"=1"}}},
		"operator":       {{Where: []string{"a!=1"}}, {Where: []string{"a==1"}}, {Where: []string{"a>=1"}}},
		"quoted":         {{Where: []string{`a="x`}}},
		"no time":        {{Since: time.Unix(2, 0), Until: time.Unix(1, 0)}},
	} {
		for _, f := range filters {
			if err := f.Validate(); !errors.Is(err, queue.ErrBadFilter) || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: %v, want an error with %q", f, err, want)
			}
		}
	}
}

func FuzzWhere(f *testing.F) {
	f.Add("a.b=1e3", `{"a":{"b":1000}}`)
	f.Add(`a\.b="x"`, `{"a.b":"x"}`)
	f.Fuzz(func(t *testing.T, where, payload string) {
		match, err := queue.Matcher(queue.Filter{Where: []string{where}})
		if err != nil {
			return
		}
		if match(&queue.Info{Payload: []byte(`{}`)}) || match(&queue.Info{Payload: []byte(payload), Binary: true}) {
			t.Errorf("%q matches a payload that has no fields", where)
		}
		match(&queue.Info{Payload: []byte(payload)})
	})
}
