package faults

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

const (
	workerVariable = "REBOUND_FAULTS_WORKER"
	exitPlanned    = 3
	// What a test says on a worker's standard input.
	sayRelease, sayMeasure = "release", "measure"
)

// measured is the entry that answers [Process.Measure]: its Task is the live
// heap in KiB, and its Retry the number of goroutines.
const measured What = "measured"

// Main is the TestMain of a package with scenes. In a process that a scene
// started, it runs a worker in place of the tests.
func Main(m *testing.M) {
	logging.Disable()
	if encoded := os.Getenv(workerVariable); encoded != "" {
		if err := work(encoded); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	// Scenes mostly wait, so more fit than there are cores. A flag still wins.
	_ = flag.Set("test.parallel", strconv.Itoa(Size(8, 2)))
	m.Run()
}

// Program adds to what a worker process does, for a scenario that needs more
// than [Planned] tasks. Make one with [NewProgram], as a package variable.
type Program string

var programs = map[Program]func(*Inside){}

// NewProgram names a set-up, which runs in the worker's process before the
// worker is made.
func NewProgram(name string, setUp func(*Inside)) Program {
	programs[Program(name)] = setUp
	return Program(name)
}

// Inside is a worker process as its own code sees it.
type Inside struct {
	Worker
	Client *queue.Client
	// Config may be changed by a Program.
	Config worker.Config

	ledger   *Ledger
	then     []func(*worker.Worker)
	released chan struct{}
	// numbers has the plan's number for each try whose outcome is not stored.
	numbers sync.Map
}

// try is an attempt as events name it.
type try struct {
	id    string
	retry int
}

// Then calls f once the worker is made, to add handlers and observers.
func (in *Inside) Then(f func(*worker.Worker)) { in.then = append(in.then, f) }

// Note writes to the ledger in this worker's name.
func (in *Inside) Note(what What, task, retry int) {
	in.ledger.Add(Entry{What: what, Task: task, Worker: in.Number, Retry: retry})
}

func work(encoded string) (err error) {
	in := &Inside{released: make(chan struct{})}
	if err := json.Unmarshal([]byte(encoded), &in.Worker); err != nil {
		return err
	}
	if in.ledger, err = openLedger(in.LedgerPath); err != nil {
		return err
	}
	go in.obey()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()

	if err := in.connect(ctx); err != nil {
		return err
	}
	defer in.Client.Close()
	in.Config = worker.Config{
		Name: strconv.Itoa(in.Number), Concurrency: in.Concurrency, Queues: in.Queues, Lease: in.Lease, Grace: in.Grace,
		Logger: in.logger(),
	}
	if in.Program != "" {
		programs[in.Program](in)
	}
	w, err := worker.New(in.Client, in.Config)
	if err != nil {
		return err
	}
	worker.Handle(w, Planned, in.Run)
	w.Observe(in.observe)
	for _, f := range in.then {
		f(w)
	}
	in.Note(Up, 0, 0)
	if err = w.Run(ctx); err != nil {
		in.Note(Killed, 0, 0) // it ends with tasks unsettled
	}
	return err
}

// connect tries again as a supervisor would, since Redis may be down.
func (in *Inside) connect(ctx context.Context) (err error) {
	for {
		in.Client, err = queue.Open(ctx, in.URL, queue.Prefix(cmp.Or(in.Prefix, queue.DefaultPrefix)))
		if err == nil || ctx.Err() != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, err)
		time.Sleep(50 * time.Millisecond)
	}
}

func (in *Inside) obey() {
	release := sync.OnceFunc(func() { close(in.released) })
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		switch lines.Text() {
		case sayRelease:
			release()
		case sayMeasure:
			var memory runtime.MemStats
			runtime.GC()
			runtime.GC() // the first only ages what sync.Pool holds
			runtime.ReadMemStats(&memory)
			in.Note(measured, int(memory.HeapAlloc>>10), runtime.NumGoroutine())
		}
	}
	os.Exit(1) // the test is gone
}

var outcomes = map[worker.EventType]What{
	worker.Succeeded: Succeeded, worker.RetryScheduled: Retried, worker.Dead: Died, worker.Interrupted: Interrupted,
}

func (in *Inside) observe(e worker.Event) {
	if e.Type == worker.Recovered {
		in.Note(Recovered, 0, 0)
	}
	what, ok := outcomes[e.Type]
	if !ok {
		return
	}
	number, _ := in.numbers.LoadAndDelete(try{e.ID, e.Attempt - 1})
	n, _ := number.(int) // 0 for a task that never started here
	in.Note(what, n, e.Attempt-1)
}

// logger writes a sample of the warnings to standard error, and
// puts lost leases in the ledger.
func (in *Inside) logger() *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	core := zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), zap.WarnLevel)
	core = zapcore.RegisterHooks(core, func(e zapcore.Entry) error {
		if strings.Contains(e.Message, "lost its lease") {
			in.Note(LeaseLost, 0, 0)
		}
		return nil
	})
	return zap.New(zapcore.NewSamplerWithOptions(core, time.Second, 20, 0))
}
