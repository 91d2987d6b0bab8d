package store

import (
	"fmt"
	"strings"
	"time"
)

// UniqueError refuses a task because its unique key is taken.
type UniqueError struct {
	// ID is the task that has the key. If that one has succeeded, Until is when the
	// key comes free.
	ID    string
	Until time.Time
}

// uniqueError reads an entry of the hash in lua/features/unique.lua.
func uniqueError(owner string) *UniqueError {
	ends, id, _ := strings.Cut(owner, " ")
	if ends == "0" {
		return &UniqueError{ID: id}
	}
	return &UniqueError{ID: id, Until: time.UnixMilli(integer(ends)).UTC()}
}

func (e *UniqueError) Error() string {
	if e.Until.IsZero() {
		return fmt.Sprintf("%v: the live task %s has the same unique key", ErrDuplicate, e.ID)
	}
	return fmt.Sprintf("%v: task %s has succeeded, and keeps the same unique key until %s", ErrDuplicate, e.ID, e.Until.Format(time.RFC3339))
}

func (e *UniqueError) Unwrap() error { return ErrDuplicate }
