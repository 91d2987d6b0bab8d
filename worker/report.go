package worker

import (
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/reboundq/rebound/internal/store"
)

// maxUnreported is how far logs and observers may fall behind before the worker
// stops claiming.
const maxUnreported = 8 * store.BatchSize

// reports is the part of a pool that logs outcomes and offers them as events. It
// has a goroutine of its own, so that a blocked log holds up no renewal.
type reports struct {
	toReport   [][]*task
	unreported int
	// warned is when each unknown kind was last logged. The goroutine owns it.
	warned map[string]time.Time
}

// logLines gives the level and message of each event that is logged.
var logLines = map[EventType]struct {
	level   zapcore.Level
	message string
}{
	Succeeded:      {zap.DebugLevel, "task succeeded"},
	Cycled:         {zap.DebugLevel, "task goes on to another cycle"},
	Snoozed:        {zap.DebugLevel, "task snoozed"},
	Cancelled:      {zap.InfoLevel, "task cancelled"},
	Interrupted:    {zap.InfoLevel, "task interrupted by the shutdown, and handed back"},
	RetryScheduled: {zap.WarnLevel, "task failed and will be retried"},
	Recovered:      {zap.WarnLevel, "task recovered from a lost worker"},
	unhandled:      {zap.WarnLevel, "no handler for this kind, so its tasks are put back"},
	Dead:           {zap.ErrorLevel, "task is dead"},
	Parked:         {zap.DebugLevel, "task waits for its circuit breaker"},
	ProbeFailed:    {zap.WarnLevel, "probe failed, using no retry"},
	BreakerOpened:  {zap.WarnLevel, "circuit breaker opened"},
	BreakerProbing: {zap.InfoLevel, "circuit breaker is probing"},
	BreakerRamping: {zap.InfoLevel, "circuit breaker lets traffic back"},
	BreakerClosed:  {zap.InfoLevel, "circuit breaker closed"},
	lost:           {zap.ErrorLevel, "task dropped, since its record is missing from Redis"},
}

// stored takes in tasks whose outcomes Redis now has.
func (p *pool) stored(tasks []*task) {
	wanted, last := false, EventType("")
	for _, t := range tasks {
		p.endTrial(t)
		if !wanted && t.event != last && t.event != "" {
			wanted, last = len(p.observers) > 0 || p.log.Core().Enabled(logLines[t.event].level), t.event
		}
	}
	if !wanted {
		return
	}
	if p.unreported == 0 {
		p.background.Go(p.report)
	}
	p.toReport = append(p.toReport, tasks)
	p.unreported += len(tasks)
}

// report runs until nothing is left to report.
func (p *pool) report() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.toReport) > 0 {
		tasks := p.toReport[0]
		p.toReport[0], p.toReport = nil, p.toReport[1:]
		p.mu.Unlock()
		debug := p.log.Core().Enabled(zap.DebugLevel)
		for _, t := range tasks {
			if t.event != "" && (debug || t.event != Succeeded) {
				p.logEvent(t)
			}
			if t.event != "" && t.event != unhandled && t.event != lost {
				p.emit(t.describe(t.event))
			}
		}
		p.mu.Lock()
		p.unreported -= len(tasks)
		p.grant()
	}
}

func (p *pool) logEvent(t *task) {
	line := logLines[t.event]
	entry := p.log.Check(line.level, line.message)
	if entry == nil || (t.event == unhandled && !p.warnsOf(t.Kind)) {
		return
	}
	fields := append(make([]zap.Field, 0, 8), zap.String("queue", t.feed.queue.Name()), zap.String("kind", t.Kind))
	if t.Ref != "" { // a breaker's own events are of no task
		fields = append(fields, zap.String("id", t.ID()), zap.Int("attempt", t.number))
	}
	if t.Key != "" {
		fields = append(fields, zap.String("key", t.Key))
	}
	if t.failure != nil {
		fields = append(fields, zap.String("error", store.CleanText(t.failure.text)))
	}
	if t.Delay > 0 {
		fields = append(fields, zap.Duration("delay", t.Delay.Round(time.Millisecond)))
	}
	if t.Reason != "" {
		fields = append(fields, zap.String("reason", t.Reason), zap.String("cause", t.Cause))
	}
	if t.failure != nil && t.failure.stack != "" {
		fields = append(fields, zap.String("stack", store.CleanText(t.failure.stack)))
	}
	entry.Write(fields...)
}

// warnsOf limits the warnings about an unknown kind, which a deploy can bring by
// the thousand.
func (p *pool) warnsOf(kind string) bool {
	const every, mostKinds = 10 * time.Second, 1000
	if time.Since(p.warned[kind]) < every {
		return false
	}
	if p.warned == nil || len(p.warned) >= mostKinds {
		p.warned = map[string]time.Time{}
	}
	p.warned[kind] = time.Now()
	return true
}
