package store

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
)

// quietLimit is how long a subscription may be silent before it is tested.
const quietLimit = time.Minute

// Listener is what Listen tells about wake-ups.
type Listener struct {
	// Woken says that the queue at that index has tasks again or, with look set,
	// that its workers should call in whether or not they have room. It is also
	// called when a subscription starts, for what came before.
	Woken func(queue int, look bool)
	// Deaf says that wake-ups have stopped, and why. Denied is set if Redis
	// refuses them, rather than being out of reach.
	Deaf func(err error, denied bool)
}

// Listen passes on the queues' wake-ups until ctx ends, through any fault.
func (s *Store) Listen(ctx context.Context, queues []*Queue, l Listener) {
	channels, index := make([]string, len(queues)), map[string]int{}
	for i, q := range queues {
		channels[i] = q.key("wake")
		index[channels[i]] = i
	}
	s.subscribe(ctx, channels, func(channel, message string) {
		l.Woken(index[channel], message != "ready")
	}, l.Deaf)
}

// subscribe calls heard with each message, and with "" each time that a
// subscription starts, until ctx ends.
func (s *Store) subscribe(ctx context.Context, channels []string, heard func(channel, message string), deaf func(error, bool)) {
	for failures := 0; ; failures++ {
		err := s.receive(ctx, channels, func(channel, message string) {
			failures = 0
			heard(channel, message)
		})
		if ctx.Err() != nil {
			return
		}
		denied := isRefusal(err) && !passing(err)
		deaf(s.explain(err), denied)
		if denied {
			select {
			case <-time.After(quietLimit):
			case <-ctx.Done():
			}
		}
		if !Pause(ctx, failures) {
			return
		}
	}
}

func (s *Store) receive(ctx context.Context, channels []string, heard func(channel, message string)) error {
	sub := s.client.Subscribe(ctx, channels...)
	defer sub.Close()
	// Cancelling a context interrupts no read, but closing does.
	defer context.AfterFunc(ctx, func() { _ = sub.Close() })()

	for wait := attemptTimeout; ; {
		received, err := sub.ReceiveTimeout(ctx, wait)
		if errors.Is(err, os.ErrDeadlineExceeded) && wait == quietLimit {
			wait, err = attemptTimeout, sub.Ping(ctx)
		} else {
			wait = quietLimit
		}
		if err != nil {
			return err
		}
		switch m := received.(type) {
		case *redis.Subscription:
			heard(m.Channel, "")
		case *redis.Message:
			heard(m.Channel, m.Payload)
		}
	}
}
