package store

import (
	"math/rand/v2"
	"strconv"
	"sync"
)

// A ref names a task inside Redis and is never used again. It is a flag (t for
// a plain task, x for one with a mark), then the time of its making and a
// counter from a random start, both in base 32. So one producer's refs sort in
// the order it made them, and tasks due in one millisecond keep that order.
const (
	refLength = 1 + refTime + refCount
	refTime   = 9
	refCount  = 12
	refDigits = "0123456789abcdefghijklmnopqrstuv"
)

type refSource struct {
	mu    sync.Mutex
	time  uint64
	count uint64
}

// NewRef returns a ref that no other task has had.
func (s *Store) NewRef(marked bool) string {
	now := uint64(s.Now())
	r := &s.refs
	r.mu.Lock()
	if now > r.time {
		// The top bit stays clear, so the counter has room to grow.
		r.time, r.count = now, rand.Uint64N(1<<(5*refCount-1)) // the runtime seeds it from the OS
	}
	r.count++
	now, count := r.time, r.count
	r.mu.Unlock()

	ref := [refLength]byte{'t'}
	if marked {
		ref[0] = 'x'
	}
	putDigits(ref[1:1+refTime], now)
	putDigits(ref[1+refTime:], count)
	return string(ref[:])
}

func putDigits(digits []byte, n uint64) {
	for i := len(digits) - 1; i >= 0; i-- {
		digits[i] = refDigits[n&31]
		n >>= 5
	}
}

// refMade returns when a ref was made, or 0 for text that is no ref.
func refMade(ref string) int64 {
	if len(ref) != refLength {
		return 0
	}
	made, _ := strconv.ParseInt(ref[1:1+refTime], 32, 64)
	return made
}

func splitRefs(joined string) []string {
	refs := make([]string, len(joined)/refLength)
	for i := range refs {
		refs[i] = joined[i*refLength : (i+1)*refLength]
	}
	return refs
}
