package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// Worker runs the tasks of some queues. Make one with [New], give it handlers
// with [Handle], and call [Worker.Run] once.
type Worker struct {
	client   *queue.Client
	store    *store.Store
	config   Config
	defaults store.Settings
	log      *zap.Logger

	// mu guards the set-up, which is fixed once Run has started.
	mu        sync.Mutex
	started   bool
	handlers  map[string]*handler
	observers []func(Event)
	schedules []*schedule
	mistakes  []error

	pool atomic.Pointer[pool]
}

// New checks the configuration and returns a worker with no handlers.
func New(q *queue.Client, config Config) (*Worker, error) {
	if q == nil || sealed.Open(q) == nil {
		return nil, errors.New("worker.New needs a client from queue.Open")
	}
	config, err := config.complete()
	if err != nil {
		return nil, fmt.Errorf("worker: %w", err)
	}
	defaults, err := config.settings()
	if err != nil {
		return nil, fmt.Errorf("worker: %w", err)
	}
	return &Worker{client: q, store: sealed.Open(q), config: config, defaults: defaults, log: config.Logger, handlers: map[string]*handler{}}, nil
}

// setUp changes the worker before it runs, and keeps any mistake for Run.
func (w *Worker) setUp(what string, change func() error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.started {
		w.log.Error("ignored, since the worker has already started", zap.String("call", what))
	} else if err := change(); err != nil {
		w.mistakes = append(w.mistakes, fmt.Errorf("%s: %w", what, err))
	}
}

func (w *Worker) register(kind string, build func() (*handler, error)) {
	w.setUp(fmt.Sprintf("worker.Handle for kind %q", kind), func() error {
		if w.handlers[kind] != nil {
			return errors.New("it has a handler already")
		}
		h, err := build()
		if err == nil {
			w.handlers[kind] = h
		}
		return err
	})
}

// Run runs tasks until ctx ends, and outlasts any fault of Redis. It then stops
// claiming, gives running handlers the grace, cancels them and hands their tasks
// back, using no retry.
//
// It returns nil once it holds nothing. Otherwise the error names what it still
// holds: a handler that ignores its context keeps its task leased until it
// returns or the process ends.
func (w *Worker) Run(ctx context.Context) error {
	if err := w.start(); err != nil {
		return err
	}
	queues := w.queues()
	for _, q := range queues {
		if err := w.store.Queue(q.Name).CheckFormat(ctx); err != nil {
			return err
		}
	}
	p := newPool(context.WithoutCancel(ctx), w, queues)
	w.pool.Store(p)
	stopped := p.start(ctx)
	w.log.Info("worker started", zap.String("name", w.config.Name), zap.Int("concurrency", w.config.Concurrency),
		zap.Strings("queues", p.queueNames()), zap.Strings("kinds", p.info.Kinds))

	<-ctx.Done()
	return p.shutDown(stopped)
}

func (w *Worker) start() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.started:
		return errors.New("a worker runs only once: make another with worker.New")
	case len(w.mistakes) > 0:
		return errors.Join(w.mistakes...)
	case len(w.handlers) == 0 && (len(w.schedules) == 0 || len(w.config.Queues) > 0):
		return errors.New("the worker has no handlers: add one with worker.Handle")
	case w.store.Closed():
		return store.ErrClosed
	}
	w.started = true
	return nil
}

// queues returns the configured queues, or else those of the handlers' kinds.
func (w *Worker) queues() []Queue {
	if len(w.config.Queues) > 0 {
		return w.config.Queues
	}
	names := map[string]bool{}
	for _, h := range w.handlers {
		names[h.queue] = true
	}
	var queues []Queue
	for _, name := range slices.Sorted(maps.Keys(names)) {
		queues = append(queues, Queue{Name: name})
	}
	return queues
}
