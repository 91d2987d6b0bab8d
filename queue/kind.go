package queue

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"unsafe"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/spec"
)

type sealedSpec = sealed.Box[*spec.Spec]

// Kind is a named sort of task whose payload is a T. Producers and workers share
// one, usually as a package variable.
//
// A payload is stored as the JSON that encoding/json makes of it. A Kind[[]byte]
// carries any bytes untouched, and a Kind[json.RawMessage] any JSON.
type Kind[T any] struct{ sealedSpec }

// NewKind defines a kind. The options are the defaults of its tasks. A mistake in
// them comes back from the first enqueue, or from the worker that handles it.
func NewKind[T any](name string, opts ...Option) Kind[T] {
	s := &spec.Spec{Queue: DefaultQueue, Err: spec.CheckName("kind name", name)}
	s.Kind = name
	_, s.Binary = any((*T)(nil)).(*[]byte)
	for _, opt := range opts {
		s.Apply(spec.Kind, sealed.Open(opt))
	}
	return Kind[T]{sealed.Seal(s)}
}

var unmade = &spec.Spec{Err: errors.New("the task or kind is a zero value: make it with queue.NewKind")}

func specOf(box sealedSpec) *spec.Spec {
	if s := sealed.Open(box); s != nil {
		return s
	}
	return unmade
}

// Name returns the kind's name.
func (k Kind[T]) Name() string { return specOf(k.sealedSpec).Kind }

// Task makes a task of this kind, and encodes its payload at once. Anything wrong
// with it comes back from the enqueue.
func (k Kind[T]) Task(payload T, opts ...Option) Task {
	task := Task{sealedSpec: k.sealedSpec}.With(opts...)
	var err error
	switch p := any(&payload).(type) {
	case *[]byte:
		return task.WithPayload(*p)
	case *json.RawMessage:
		return task.WithPayload(*p)
	default:
		var encoded []byte
		if encoded, err = json.Marshal(p); err == nil {
			return task.withPayload(unsafe.String(&encoded[0], len(encoded))) // nothing else has these bytes
		}
	}
	return task.failed(fmt.Errorf("the payload cannot be encoded: %w", err))
}

// Decode reads a stored payload as a handler of this kind would get it.
func (Kind[T]) Decode(stored []byte, payload *T) error {
	if raw, ok := any(payload).(*[]byte); ok {
		*raw = stored
		return nil
	}
	if raw, ok := any(payload).(*json.RawMessage); ok && json.Valid(stored) {
		*raw = stored
		return nil
	}
	return json.Unmarshal(stored, payload)
}

// Task is one piece of work, ready to enqueue. It is a value, and enqueuing it
// twice makes two tasks.
type Task struct {
	sealedSpec
	payload string
	id      string
}

// With returns the task with more options.
func (t Task) With(opts ...Option) Task {
	if len(opts) == 0 {
		return t
	}
	s := *specOf(t.sealedSpec)
	for _, opt := range opts {
		s.Apply(spec.Task, sealed.Open(opt))
	}
	t.sealedSpec = sealed.Seal(&s)
	return t
}

// WithPayload returns the task with another stored payload, which must be JSON
// unless the kind carries bytes.
func (t Task) WithPayload(stored []byte) Task {
	if len(stored) <= MaxPayload && !specOf(t.sealedSpec).Binary && !json.Valid(stored) {
		return t.failed(fmt.Errorf("the payload is not JSON: %w", json.Unmarshal(stored, new(json.RawMessage))))
	}
	return t.withPayload(string(stored))
}

func (t Task) withPayload(stored string) Task {
	if len(stored) > MaxPayload {
		return t.failed(fmt.Errorf("the payload is %d bytes, and the limit is %d (8 MiB)", len(stored), MaxPayload))
	}
	t.payload = stored
	return t
}

func (t Task) failed(err error) Task {
	if s := *specOf(t.sealedSpec); s.Err == nil {
		s.Err = err
		t.sealedSpec = sealed.Seal(&s)
	}
	return t
}

// Kind returns the name of the task's kind.
func (t Task) Kind() string { return specOf(t.sealedSpec).Kind }

// Queue returns the name of the queue that the task goes to.
func (t Task) Queue() string { return specOf(t.sealedSpec).Queue }

// ID returns the id given with the [ID] option. Middleware also finds a generated
// id here, once the task is enqueued.
func (t Task) ID() string {
	if t.id != "" {
		return t.id
	}
	return specOf(t.sealedSpec).GivenID
}

// Payload returns a copy of the payload as it is stored.
func (t Task) Payload() []byte { return []byte(t.payload) }

// Headers returns a copy of the task's headers.
func (t Task) Headers() map[string]string { return maps.Clone(specOf(t.sealedSpec).Headers) }

// Err returns what is wrong with the task, for which an enqueue would refuse it.
func (t Task) Err() error { return specOf(t.sealedSpec).Check() }
