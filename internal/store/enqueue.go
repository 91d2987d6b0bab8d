package store

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

var (
	enqueueScript = writeScript("enqueue")
	// A lone enqueue is mostly the fixed cost of its script, so the usual case has
	// one with few keys and no features.
	enqueuePlainScript = loadScript("enqueue_plain", plainKeys, []string{"shared/prelude", "shared/wakes", "shared/life"},
		"guard", "receipt", "answer")
)

// crowd is how many waiting submissions are worth a second call beside the first,
// which keeps Redis busy while the first one's reply travels.
const crowd = 20

// intake is a queue's group commit: a lone submission goes at once, and those
// that arrive during a call share the next.
type intake struct {
	mu      sync.Mutex
	waiting []*Submission
	sending int // how many flushes run
	// trouble is why the last call could not be sent, if it could not.
	trouble error
	// near is set if the last call was answered quickly.
	near atomic.Bool
}

// Submission is some tasks on their way into one queue.
type Submission struct {
	queue *Queue
	tasks []Encoded
	bytes int
	since time.Time // when it first met trouble
	done  chan struct{}

	err     error
	refused map[string]error
}

var submissions = sync.Pool{New: func() any { return &Submission{done: make(chan struct{}, 1)} }}

// Submit starts to enqueue tasks, which must fit in one call. They enter in
// their order, and after those of any submission that has been waited for.
func (q *Queue) Submit(tasks []Encoded) *Submission {
	return q.join(q.newSubmission(tasks))
}

func (q *Queue) newSubmission(tasks []Encoded) *Submission {
	s := submissions.Get().(*Submission)
	s.queue, s.tasks = q, tasks
	for i := range tasks {
		s.bytes += tasks[i].Size()
	}
	return s
}

func (q *Queue) join(s *Submission) *Submission {
	in := &q.intake
	in.mu.Lock()
	defer in.mu.Unlock()
	in.waiting = append(in.waiting, s)
	if in.sending == 0 || (in.sending == 1 && len(in.waiting) >= crowd) {
		in.sending++
		go q.flush()
	}
	return s
}

// Wait returns the tasks that were refused, by ref, or the error of them all.
// If ctx ends first, the tasks are withdrawn, unless they are already in a call.
// Call it once: the submission may then serve another caller.
func (s *Submission) Wait(ctx context.Context) (refused map[string]error, err error) {
	select {
	case <-s.done:
		refused, err = s.refused, s.err
		*s = Submission{done: s.done}
		submissions.Put(s)
		return refused, err
	case <-ctx.Done():
	}

	in := &s.queue.intake
	in.mu.Lock()
	defer in.mu.Unlock()
	if i := slices.Index(in.waiting, s); i >= 0 {
		in.waiting = slices.Delete(in.waiting, i, i+1)
		if in.trouble != nil {
			return nil, fmt.Errorf("%w (%w)", in.trouble, ctx.Err())
		}
		return nil, ctx.Err()
	}
	select {
	case <-s.done:
		return s.refused, s.err
	default:
		return nil, fmt.Errorf("%w: %w", ErrUnknownOutcome, ctx.Err())
	}
}

// flush sends what is waiting until nothing is. It runs on the store's context,
// so that no caller's cancellation fails another's tasks.
func (q *Queue) flush() {
	var joined []Encoded
	for failures := 0; ; {
		batch := q.intake.take()
		if batch == nil {
			return
		}
		tasks := batch[0].tasks
		if len(batch) > 1 {
			joined = slices.Grow(joined[:0], len(batch))
			for _, s := range batch {
				joined = append(joined, s.tasks...)
			}
			tasks = joined
		}
		if !q.enqueue(q.enqueueCall(tasks), batch) {
			Pause(q.store.life, failures)
			failures++
			continue
		}
		failures = 0
		// Callers in a loop submit again at once, and a new goroutine for each call
		// would cost up to a sixth of its time.
		runtime.Gosched()
	}
}

func (in *intake) take() []*Submission {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.trouble = nil
	if len(in.waiting) == 0 || (in.sending > 1 && len(in.waiting) < crowd) {
		in.sending--
		return nil
	}
	n, tasks, bytes := 0, 0, 0
	for _, s := range in.waiting {
		tasks, bytes = tasks+len(s.tasks), bytes+s.bytes
		if n > 0 && (tasks > BatchSize || bytes > BatchBytes) {
			break
		}
		n++
	}
	batch := slices.Clone(in.waiting[:n])
	in.waiting = slices.Delete(in.waiting, 0, n)
	return batch
}

// putBack returns an unsent batch to the front, and fails whatever has run out
// of patience.
func (in *intake) putBack(batch []*Submission, trouble error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.trouble = trouble
	in.waiting = slices.DeleteFunc(append(batch, in.waiting...), func(s *Submission) bool {
		if s.since.IsZero() {
			s.since = time.Now()
		}
		if time.Since(s.since) < patience {
			return false
		}
		s.end(nil, trouble)
		return true
	})
}

func (q *Queue) enqueueCall(tasks []Encoded) *call {
	c := q.newCall(enqueueScript, make(args, 0, 2+2*len(tasks)).tasks(tasks))
	c.replicate = q.store.config.Replicas > 0
	if !slices.ContainsFunc(tasks, func(e Encoded) bool { return e.mark != "" || e.Delay > 0 || e.At > 0 }) {
		c.script = enqueuePlainScript
	}
	return q.entering(c, tasks)
}

// enqueue makes a batch's call and tells the submissions its outcome. If Redis has
// seen nothing it reports false, and puts them back, where they can be withdrawn.
func (q *Queue) enqueue(c *call, batch []*Submission) bool {
	sent := time.Now()
	r, err := q.writeCall(q.store.life, c, func() bool { return c.unsure })
	q.intake.timed(sent, err)
	if err != nil && passing(err) && !errors.Is(err, ErrUnknownOutcome) {
		q.intake.putBack(batch, err)
		return false
	}
	refused := r.refusals()
	for _, s := range batch {
		s.end(refused, err)
	}
	return true
}

func (s *Submission) end(refused map[string]error, err error) {
	s.refused, s.err = refused, err
	s.done <- struct{}{}
}

// refusals returns why features turned tasks away, by ref.
func (r reply) refusals() map[string]error {
	var refused map[string]error
	for _, note := range r.all("refused") {
		ref, reason, _ := strings.Cut(note, " ")
		feature, detail, _ := strings.Cut(reason, " ")
		if refused == nil {
			refused = map[string]error{}
		}
		refused[ref] = refusal(feature, detail)
	}
	return refused
}

// refusal words what a feature's refuse hook returned.
func refusal(feature, detail string) error {
	switch feature {
	case "id":
		return fmt.Errorf("%w: the task that has this id is %s", ErrDuplicate, detail)
	case "unique":
		return uniqueError(detail)
	case "present":
		return ErrPresent
	case "gone":
		return errors.New("someone else replayed or purged it first")
	case "edited":
		return errors.New("someone else edited it meanwhile")
	case "over":
		return ErrFlowEnded
	case "step":
		return errors.New("it is part of a flow, and so stays in its queue")
	default:
		return fmt.Errorf("refused: %s %s", feature, detail)
	}
}
