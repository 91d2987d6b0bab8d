package faults

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"sync"
	"time"
)

// What is the kind of an [Entry], in at most 12 bytes. A scenario may add its own.
type What string

// What a handler writes.
const (
	Started   What = "started"
	Finished  What = "finished" // it did its work, and returns nil
	Cancelled What = "cancelled"
)

// What a worker writes once Redis has stored an outcome.
const (
	Succeeded What = "succeeded"
	Retried   What = "retried"
	Died      What = "died"
	Recovered What = "recovered"
	// Interrupted is for a run that a shutdown cancelled. Its handler may not have
	// noticed, if it was failing anyway.
	Interrupted What = "interrupted"
)

// What is written about a worker, with no task.
const (
	Up        What = "up"
	Stopping  What = "stopping" // it is about to get SIGTERM
	Killed    What = "killed"
	LeaseLost What = "lease lost"
)

// Entry is one line of a ledger.
type Entry struct {
	What What
	// Task is a [Plan]'s number, and Worker a [Process]'s.
	Task, Worker int
	// Retry is the attempt's RetryCount.
	Retry int
	// Crashes is, for a start, how often Redis has had the attempt recovered.
	Crashes int
	At      time.Time
}

// stored is an entry in the file. Its size divides that of a page, so a kill
// cannot cut its write in two.
type stored struct {
	What            [12]byte
	Task, Retry     int32
	Worker, Crashes int16
	At              int64
}

const storedSize = 32

// Ledger is a file that every process of a scene appends to.
type Ledger struct {
	file *os.File

	mu      sync.Mutex
	entries []Entry
	counts  map[What]int
	kinds   map[[12]byte]What
}

func openLedger(path string) (*Ledger, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	return &Ledger{file: file, counts: map[What]int{}, kinds: map[[12]byte]What{}}, err
}

// Add appends an entry at the present time. It is unbuffered, and so survives kill -9.
func (l *Ledger) Add(e Entry) {
	s := stored{Task: int32(e.Task), Worker: int16(e.Worker), Crashes: int16(e.Crashes), Retry: int32(e.Retry), At: time.Now().UnixNano()}
	copy(s.What[:], e.What)
	if err := binary.Write(l.file, binary.LittleEndian, &s); err != nil {
		panic(err) // a ledger with a hole proves nothing
	}
}

// All returns every entry so far, in the order written.
func (l *Ledger) All() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	return l.entries
}

// Of returns the entries of one kind.
func (l *Ledger) Of(what What) (entries []Entry) {
	for _, e := range l.All() {
		if e.What == what {
			entries = append(entries, e)
		}
	}
	return entries
}

// Count is how many entries of one kind there are.
func (l *Ledger) Count(what What) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	return l.counts[what]
}

func (l *Ledger) catchUp() {
	fresh, err := io.ReadAll(io.NewSectionReader(l.file, int64(len(l.entries))*storedSize, 1<<40))
	if err != nil {
		panic(err)
	}
	for ; len(fresh) >= storedSize; fresh = fresh[storedSize:] {
		var s stored
		_, _ = binary.Decode(fresh, binary.LittleEndian, &s) // there are enough bytes
		what, known := l.kinds[s.What]
		if !known {
			what = What(bytes.TrimRight(s.What[:], "\x00"))
			l.kinds[s.What] = what
		}
		l.entries = append(l.entries, Entry{what, int(s.Task), int(s.Worker), int(s.Retry), int(s.Crashes), time.Unix(0, s.At)})
		l.counts[what]++
	}
}
