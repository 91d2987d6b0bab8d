package store

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Errors that callers tell apart. Package queue exports and documents them.
var (
	ErrDuplicate      = errors.New("duplicate task")
	ErrUnknownOutcome = errors.New("outcome unknown")
	ErrNotReplicated  = errors.New("stored on the primary but not on enough replicas")
	ErrNotFound       = errors.New("no such task")
	ErrFull           = errors.New("out of memory in Redis")
	ErrNewerFormat    = errors.New("unknown storage format")
	ErrClosed         = errors.New("the connection to Redis is closed")
	// ErrStale means that a lease was taken away, with all that it held.
	ErrStale = errors.New("the worker lost its lease")
)

// errUnsettled is a try that Redis did not run and a later one may.
var errUnsettled = errors.New("the server is changing")

// errOverdue is a write that may have run so long ago that Redis cannot tell.
var errOverdue = errors.New("the call is too old to be sent again")

// passingRefusals are the replies of a server that is starting, failing over or
// moving a slot.
var passingRefusals = []string{
	"LOADING", "READONLY", "MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN", "MOVED", "ASK", "BUSY", "NOREPLICAS",
	"max number of clients",
}

func isRefusal(err error) bool {
	var refusal redis.Error
	return errors.As(err, &refusal)
}

// passing reports whether trying again may get past err.
func passing(err error) bool {
	switch {
	case errors.Is(err, redis.ErrClosed), errors.Is(err, ErrClosed), errors.Is(err, ErrFull),
		errors.Is(err, ErrNewerFormat), errors.Is(err, ErrNotReplicated), errors.Is(err, errOverdue):
		return false
	case isRefusal(err):
		return slices.ContainsFunc(passingRefusals, func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) })
	default:
		return true
	}
}

// mayHaveRun reports whether Redis may have run a command that failed with err.
func mayHaveRun(err error) bool {
	var op *net.OpError
	switch {
	case errors.Is(err, ErrNotReplicated):
		return true
	case errors.As(err, &op) && op.Op == "dial":
		return false
	default:
		return !isRefusal(err) && !errors.Is(err, errUnsettled) &&
			!errors.Is(err, redis.ErrPoolTimeout) && !errors.Is(err, redis.ErrClosed)
	}
}

// explain words an error from Redis for users.
func (s *Store) explain(err error) error {
	switch {
	case err == nil, errors.Is(err, ErrNewerFormat), errors.Is(err, ErrNotReplicated):
		return err
	case s.Closed(), errors.Is(err, redis.ErrClosed):
		return ErrClosed
	case isRefusal(err) && strings.Contains(err.Error(), "OOM command not allowed"):
		return fmt.Errorf("%w at %s (let workers drain it, purge dead tasks or raise maxmemory)", ErrFull, s.Addr())
	case isRefusal(err):
		return fmt.Errorf("refused by Redis at %s: %w", s.Addr(), err)
	default:
		return fmt.Errorf("no answer from Redis at %s: %w", s.Addr(), err)
	}
}
