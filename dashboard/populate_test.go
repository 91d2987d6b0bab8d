package dashboard_test

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

// populate puts something on every page: a task in each state, a worker, an open
// breaker, a schedule and a flow. Every name holds name, and every payload, header
// and error holds text.
func (s site) populate(name, text string) {
	s.T.Helper()
	payload, err := json.Marshal(map[string]string{text: text})
	must(s.T, err)
	kind := func(suffix string) queue.Kind[json.RawMessage] {
		return queue.NewKind[json.RawMessage](name+suffix, queue.In(name), queue.Header(name, name), queue.Retry(retry.Policy{Initial: time.Hour}))
	}
	dies, fails, trips, hangs := kind(".dies"), kind(".fails"), kind(".trips"), kind(".hangs")
	s.kill(dies, text, dies.Task(payload, queue.ID(name), queue.Key(name)))

	w := s.Worker(worker.Config{Name: name, Grace: time.Millisecond})
	worker.Handle(w, fails, func(context.Context, *worker.Job[json.RawMessage]) error { panic(text) })
	worker.Handle(w, trips, func(context.Context, *worker.Job[json.RawMessage]) error { return errors.New(text) },
		worker.Breaker(worker.BreakerConfig{Threshold: 1, Cooldown: time.Hour}))
	worker.Handle(w, hangs, func(ctx context.Context, _ *worker.Job[json.RawMessage]) error {
		<-ctx.Done()
		return ctx.Err()
	})
	w.Schedule(worker.Cron{Name: name, Schedule: "0 0 29 2 *", Task: fails.Task(payload)})
	s.Start(w)

	ids := s.Put(fails.Task(payload), hangs.Task(payload), trips.Task(payload, queue.Key(name)),
		fails.Task(payload, queue.Delay(time.Hour)), fails.Task(payload, queue.In(name+".idle")))
	s.Await(ids[0], queue.Retrying)
	s.Await(ids[1], queue.Running)
	redistest.Eventually(s.T, "the breaker is open and the schedule declared", func() bool {
		breakers, _ := s.Breakers(s.T.Context())
		schedules, _ := s.Schedules(s.T.Context())
		return len(breakers) == 1 && len(schedules) == 1
	})
	s.Await(s.Put(trips.Task(payload, queue.Key(name)))[0], queue.Waiting)
	s.ask(name, name, fails.Task(payload))
}

// crawl follows every link from the overview, and returns the pages by address.
func (s site) crawl() map[string]answer {
	s.T.Helper()
	pages := map[string]answer{}
	for todo := []string{"./"}; len(todo) > 0; todo = todo[1:] {
		if _, seen := pages[todo[0]]; !seen && todo[0][0] != '#' {
			page := s.page(todo[0])
			pages[todo[0]], todo = page, append(todo, page.find(` (?:href|src)="([^"]+)"`)...)
		}
	}
	return pages
}
