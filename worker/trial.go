package worker

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/reboundq/rebound/internal/store"
)

// Tasks that were recovered together would crash together again, so the worker
// narrows down which one kills it. These count a task's crashes.
const (
	// suspectAfter makes it a suspect: a process runs one of those at a time.
	suspectAfter = 2
	// aloneAfter makes it run with nothing beside it.
	aloneAfter = 4
	// guiltyAfter makes it dead.
	guiltyAfter = 5
)

// suspectPatience is how long a suspect waits for its trial before it is put
// back, for as long again, so that other workers can try it.
const suspectPatience = time.Second

// trialTurn is held by the pool that has a trial. A crash ends every worker in the
// process, so they take turns.
var trialTurn sync.Mutex

// trials is the part of a pool that runs suspects.
type trials struct {
	suspects []*task // waiting, and in no line
	// trial is the suspect whose turn it is, until its outcome is stored.
	trial *task
	stage trialStage
	// solitary is set if the trial must run alone.
	solitary bool
}

type trialStage uint8

const (
	trialChosen    trialStage = iota // it waits for others to finish, if it must be alone
	trialAnnounced                   // its feed is telling Redis, so that a crash is laid on it
	trialLined                       // Redis knows, and it may start
)

func (t *task) suspect() bool {
	return t.Crashes >= suspectAfter && t.Crashes < guiltyAfter && t.handler != nil
}

// alone reports whether nothing but the trial may start.
func (p *pool) alone() bool { return p.trial != nil && p.solitary }

// chooseTrial moves the next suspect toward its start.
func (p *pool) chooseTrial() {
	if p.trial == nil && len(p.suspects) > 0 && !p.draining && trialTurn.TryLock() {
		p.trial, p.suspects = p.suspects[0], p.suspects[1:]
		p.stage, p.solitary = trialChosen, p.trial.Crashes >= aloneAfter
	}
	if p.trial != nil && p.stage == trialChosen && (!p.solitary || p.running == 0) {
		p.stage = trialAnnounced
		p.trial.feed.poke()
	}
}

// trialOf returns the ref that a feed should have on record as its trial.
func (p *pool) trialOf(f *feed) string {
	if p.trial == nil || p.trial.lease != f.lease || p.stage == trialChosen {
		return ""
	}
	return p.trial.Ref
}

// awaitsRecord reports whether the trial waits for a call by this feed.
func (p *pool) awaitsRecord(f *feed) bool { return p.stage == trialAnnounced && p.trialOf(f) != "" }

// recorded lets the trial start once Redis has its ref.
func (p *pool) recorded(f *feed, ref string) {
	if p.awaitsRecord(f) && p.trial.Ref == ref {
		p.stage = trialLined
		f.line = slices.Insert(f.line, 0, p.trial)
		p.lined++
		p.advance()
	}
}

// endTrial lets the next suspect have its turn, if t was on trial.
func (p *pool) endTrial(t *task) {
	if p.trial == t {
		p.trial = nil
		trialTurn.Unlock()
		p.pokeAll()
	}
}

// dropTrial gives up the turn of a pool whose feeds have ended.
func (p *pool) dropTrial() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.trial != nil {
		p.endTrial(p.trial)
	}
}

// putOffSuspects returns the feed's suspects that have waited too long, and says
// when to look again.
func (p *pool) putOffSuspects(f *feed, now time.Time) (next time.Time) {
	if t := p.trial; t != nil && t.feed == f && p.draining && p.stage != trialLined {
		p.endTrial(t)
		p.handBack(t)
	}
	p.suspects = slices.DeleteFunc(p.suspects, func(t *task) bool {
		due := t.since.Add(suspectPatience)
		switch {
		case t.feed != f:
			return false
		case p.draining:
			p.handBack(t)
		case now.Before(due):
			next = earliest(next, due)
			return false
		default:
			t.Outcome, t.Delay = store.Later, suspectPatience/2+rand.N(suspectPatience)
			p.settle(t)
		}
		return true
	})
	return next
}
