package main

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"
)

// The systems, in the order of the table's columns.
const (
	rebound = "rebound"
	asynq   = "asynq"
	taskq   = "taskq"
	bare    = "bare"
)

var allSystems = []string{rebound, asynq, taskq, bare}

// A system is a task queue under test.
type system interface {
	enqueue(ctx context.Context, p payload, delay time.Duration) error
	enqueueAll(ctx context.Context, batch []payload) error
	// work runs a worker until ctx ends, and returns once it has stopped.
	work(ctx context.Context, h handler) error
	held(ctx context.Context) (counts, error)
	io.Closer
}

type handler func(payload) error

// counts is what Redis holds.
type counts struct{ live, dead int }

// What handlers fail with. Each system is told in its own way not to retry errFatal.
var (
	errPassing = errors.New("dial tcp 192.0.2.17:443: connect: connection refused")
	errFatal   = errors.New("customer 48213 not found: 404 Not Found")
)

func openSystem(ctx context.Context, name, addr string, s setup) (system, error) {
	switch name {
	case rebound:
		return openRebound(ctx, addr, s)
	case asynq:
		return openAsynq(addr, s), nil
	case taskq:
		return openTaskq(addr, s)
	case bare:
		return openBare(addr, s), nil
	}
	return nil, fmt.Errorf("unknown system %q", name)
}

// A setup is what a scenario asks of every system. Worker processes get it as JSON.
type setup struct {
	Concurrency  int  // 0 for 100
	Queues       int  // of equal weight and load; 0 for 1
	PayloadBytes int  // as JSON; 0 for 100
	QuickRetry   bool // retry after the shortest delay that the system has
	Untuned      bool // leave the peers at their defaults
}

func (s setup) concurrency() int { return cmp.Or(s.Concurrency, 100) }
func (s setup) payloadSize() int { return cmp.Or(s.PayloadBytes, 100) }

func (s setup) queues() []string {
	names := []string{"default"}
	for i := 1; i < s.Queues; i++ {
		names = append(names, fmt.Sprint("queue", i))
	}
	return names
}

// peerPool is a peer's number of connections: one for each slot or producer,
// unless it is left at its default.
func (s setup) peerPool() int {
	if s.Untuned {
		return 0
	}
	return max(s.concurrency(), producers) + 10
}

// producers is how many goroutines enqueue at once where many do.
const producers = 64

// kindName names the one kind of task that every system runs.
const kindName = "email.send"

// A payload is what every task carries.
type payload struct {
	Seq  int    `json:"seq"`
	To   string `json:"to"`
	Body string `json:"body"`
}

// payload returns the task's payload, of the setup's size as JSON when its
// number has six digits.
func (s setup) payload(seq int) payload {
	const frame = len(`{"seq":100000,"to":"ada@example.com","body":""}`)
	return payload{Seq: seq, To: "ada@example.com", Body: filler()[:s.payloadSize()-frame]}
}

// filler is random text, since a peer compresses large payloads.
var filler = sync.OnceValue(func() string {
	raw := make([]byte, 768<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(raw) // never fails
	return base64.StdEncoding.EncodeToString(raw)
})

// enqueueEach is enqueueAll for a system that has no call for it.
func enqueueEach(ctx context.Context, sys system, batch []payload) error {
	return inParallel(producers, len(batch), func(i int) error { return sys.enqueue(ctx, batch[i], 0) })
}
