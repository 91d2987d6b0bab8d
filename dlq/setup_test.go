package dlq_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

var (
	jsonKind  = queue.NewKind[json.RawMessage]("json")
	bytesKind = queue.NewKind[[]byte]("bytes")
	anyKinds  = []queue.Kind[[]byte]{queue.NewKind[[]byte]("json"), bytesKind}
	all       = queue.Filter{All: true}
	errDown   = retry.Permanent(errors.New("the service is down"))
)

type job = worker.Job[[]byte]

// desk is a test's client for the dead.
type desk struct {
	*rig.Rig
	dead *dlq.Client
}

func each(t *testing.T, test func(t *testing.T, d desk)) {
	t.Helper()
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) { test(t, desk{r, dlq.New(r.Client)}) })
}

func newDesk(t *testing.T, s *redistest.Server) desk {
	t.Helper()
	r := rig.New(t, s)
	return desk{r, dlq.New(r.Client)}
}

// must returns what unwraps a value, and fails the test on an error.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// serve starts a worker on the queues default and other.
func (d desk) serve(handle func(*job) error) (stop func() error) {
	w := d.Worker(worker.Config{Queues: []worker.Queue{{Name: "default"}, {Name: "other"}}})
	for _, kind := range anyKinds {
		worker.Handle(w, kind, func(_ context.Context, j *job) error { return handle(j) })
	}
	return d.Start(w)
}

// work runs every live task to its end.
func (d desk) work(handle func(*job) error) {
	d.T.Helper()
	stop := d.serve(handle)
	d.Drained()
	if err := stop(); err != nil {
		d.T.Fatal(err)
	}
}

// kill runs tasks to their deaths, and returns their ids.
func (d desk) kill(tasks ...queue.Task) []string {
	d.T.Helper()
	ids := d.Put(tasks...)
	d.work(func(*job) error { return errDown })
	return ids
}

var epoch = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// plant makes n dead tasks without a worker. Task i has the id NAME-i and the
// payload {"n":i,"odd":…}, and every 700 share a second of death.
func (d desk) plant(name string, n int) {
	d.T.Helper()
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, `{"id":"%s-%d","queue":%[1]q,"kind":"json","payload":{"n":%[2]d,"odd":%t},"error":"timeout on port %[2]d","died_at":%[4]q}`+"\n",
			name, i, i%2 == 1, epoch.Add(time.Duration(i/700)*time.Second).Format(time.RFC3339))
	}
	d.did(n, 0)(d.dead.Import(d.T.Context(), strings.NewReader(lines.String())))
}

// did returns what checks the outcome of a change.
func (d desk) did(done, skipped int) func(dlq.Result, error) dlq.Result {
	return func(r dlq.Result, err error) dlq.Result {
		d.T.Helper()
		if err != nil || r.Done != done || r.Skipped != skipped {
			d.T.Fatalf("got %+v, %v; want %d done and %d skipped", r, err, done, skipped)
		}
		return r
	}
}

func (d desk) holds(name string, ready, dead int) {
	d.T.Helper()
	if s := d.Count(name); s.Ready != int64(ready) || s.Dead != int64(dead) {
		d.T.Fatalf("queue %s has %d ready and %d dead, want %d and %d", name, s.Ready, s.Dead, ready, dead)
	}
}

func (d desk) get(id string) queue.Info {
	d.T.Helper()
	return must(d.dead.Lookup(d.T.Context(), "", id))(d.T)
}

func (d desk) ids(f queue.Filter) (ids []string) {
	d.T.Helper()
	for task, err := range d.dead.Tasks(d.T.Context(), f) {
		ids = append(ids, must(task, err)(d.T).ID)
	}
	return ids
}

func byID(ids ...string) queue.Filter { return queue.Filter{IDs: ids} }

func where(condition string) queue.Filter { return queue.Filter{Where: []string{condition}} }

func jsonTask(payload string, opts ...queue.Option) queue.Task {
	return jsonKind.Task(json.RawMessage(payload), opts...)
}

// padded is a payload too large to lie in its record.
func padded(fields string) string {
	return `{` + fields + `,"pad":"` + strings.Repeat("x", 5000) + `"}`
}
