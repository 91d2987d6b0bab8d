package store

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/reboundq/rebound/internal/connect"
	"github.com/reboundq/rebound/internal/redistest"
)

// nearQueue is a queue behind a proxy, whose next lone caller goes direct.
type nearQueue struct {
	*Queue
	t      *testing.T
	server *redistest.Server
	proxy  *redistest.Proxy
}

func newNearQueue(t *testing.T) nearQueue {
	t.Helper()
	n := nearQueue{t: t, server: redistest.Real(t)}
	n.proxy = redistest.NewProxy(t, n.server)
	client, _, err := connect.Dial(n.proxy.URL(), nil)
	if err != nil {
		t.Fatal(err)
	}
	s, err := New(t.Context(), client, Config{Prefix: "test", Owned: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	n.Queue = s.Queue("near")
	n.stored(n.Submit(n.task()))
	redistest.Eventually(t, "the flush ends", func() bool { return n.intake.lead() && n.intake.rest() })
	n.intake.near.Store(true)
	return n
}

func (n nearQueue) task() []Encoded {
	return []Encoded{(&Record{Kind: "k", Ref: n.store.NewRef(false)}).Encode()}
}

func (n nearQueue) stored(s *Submission) {
	n.t.Helper()
	if refused, err := s.Wait(n.t.Context()); err != nil || len(refused) > 0 {
		n.t.Fatal(refused, err)
	}
}

func (n nearQueue) ready() int64 {
	return n.server.Client().LLen(n.t.Context(), n.key("ready")).Val()
}

func TestADirectTryStoresItsTaskOnceAndStrandsNoOther(t *testing.T) {
	t.Parallel()
	for name, action := range map[string]redistest.Action{"answered": redistest.Pass, "unsent": redistest.CutBefore, "reply lost": redistest.CutAfter} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNearQueue(t)
			behind := sync.OnceValue(func() *Submission { return n.Submit(n.task()) })
			n.proxy.Once(action, func(c redistest.Call) bool {
				behind() // it arrives during the try
				return c.IsScript()
			})
			n.stored(n.SubmitLast(t.Context(), n.task()))
			n.stored(behind())
			if got := n.ready(); got != 3 {
				t.Errorf("%d tasks are ready; want 3", got)
			}
		})
	}
}

func TestACallerCanGiveUpOnADirectTryThatGetsNoAnswer(t *testing.T) {
	t.Parallel()
	n, answer := newNearQueue(t), make(chan struct{})
	ctx, cancel := context.WithCancel(t.Context())
	n.proxy.Intercept(func(c redistest.Call) redistest.Action {
		if c.IsScript() {
			cancel()
			select {
			case <-answer:
			case <-t.Context().Done():
			}
		}
		return redistest.Pass
	})
	if _, err := n.SubmitLast(ctx, n.task()).Wait(ctx); !errors.Is(err, ErrUnknownOutcome) || !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if n.intake.near.Load() {
		t.Error("the next caller would go direct as well")
	}
	close(answer)
	n.stored(n.Submit(n.task()))
	if got := n.ready(); got != 3 {
		t.Errorf("%d tasks are ready; want 3", got)
	}
}

func TestATryThatEndsBeforeItIsSentLeavesNoDoubt(t *testing.T) {
	t.Parallel()
	n := newNearQueue(t)
	n.proxy.Intercept(func(redistest.Call) redistest.Action { return redistest.CutBefore })
	_ = n.store.client.Ping(t.Context()) // it loses the one connection, and the next fails to log in

	c := n.enqueueCall(n.task())
	n.sign(c)
	if _, err := n.attempt(t.Context(), c, attemptTimeout); err == nil || c.unsure {
		t.Errorf("got %v; unsure: %v", err, c.unsure)
	}
}
