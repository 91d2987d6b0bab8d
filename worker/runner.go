package worker

import "time"

// keptRunners is how many idle runners stay for the next tasks.
const keptRunners = 256

// runner is a goroutine that runs one task after another.
type runner struct {
	wake  chan struct{}
	task  *task // the one it runs, if any
	scope *scope
}

// runners is the part of a pool that fills its slots. One runner is woken at a
// time, and it wakes the next if tasks remain. So quick tasks are run by a few
// goroutines that never sleep, and slow ones still fill every slot.
type runners struct {
	all    map[*runner]struct{}
	idle   []*runner
	waking bool
}

// summon wakes or starts a runner, if one may find a task.
func (p *pool) summon() {
	if p.waking || p.lined == 0 || p.running >= p.config.Concurrency || p.draining {
		return
	}
	p.waking = true
	if last := len(p.idle) - 1; last >= 0 {
		p.idle[last].wake <- struct{}{}
		p.idle = p.idle[:last]
		return
	}
	r := &runner{wake: make(chan struct{}, 1)}
	p.all[r] = struct{}{}
	p.background.Go(func() { p.work(r) })
}

func (p *pool) work(r *runner) {
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if r.task != nil { // the handler called runtime.Goexit
			p.finish(r)
			p.summon()
		}
		delete(p.all, r)
	}()
	for open := true; open; _, open = <-r.wake {
		p.mu.Lock()
		p.waking = false
		for p.begin(r) {
			p.mu.Unlock()
			p.execute(r.task)
			p.mu.Lock()
			p.finish(r)
		}
		p.grant()
		stay := !p.draining && len(p.idle) < keptRunners
		if stay {
			p.idle = append(p.idle, r)
		}
		p.mu.Unlock()
		if !stay {
			return
		}
	}
}

// begin gives a runner the next task, if one may start.
func (p *pool) begin(r *runner) bool {
	f := p.nextFeed()
	if f == nil {
		return false
	}
	t := f.line[0]
	f.line[0], f.line = nil, f.line[1:]
	p.lined--
	p.running++
	f.running++
	r.task, t.since = t, time.Now()
	f.circuits.parks(t) // its breaker may have opened while it was in line
	r.scope = r.scope.renewed(p.base)
	t.ctx.open(r.scope, t.since, t.timeout())
	p.summon()
	return true
}

// nextFeed picks the line to start from: the first if the order is strict, and
// otherwise the one that has waited longest, since credit has applied the weights.
func (p *pool) nextFeed() *feed {
	if p.running >= p.config.Concurrency || p.draining {
		return nil
	}
	var best *feed
	for _, f := range p.feeds {
		if len(f.line) == 0 || f.line[0].loading != loaded || (f.slots > 0 && f.running >= f.slots) {
			continue
		}
		if p.alone() && f.line[0] != p.trial {
			continue
		}
		if best == nil || (!p.config.Strict && f.line[0].since.Before(best.line[0].since)) {
			best = f
		}
	}
	return best
}

func (p *pool) finish(r *runner) {
	t := r.task
	r.task = nil
	p.running--
	t.feed.running--
	p.pace.finished++
	t.feed.circuits.judge(t)
	p.settle(t)
	if t.lease != t.feed.lease {
		p.endTrial(t)
	}
	p.chooseTrial()
	p.load()
}

// eachRunning calls visit with every task whose handler has not returned.
func (p *pool) eachRunning(visit func(*task)) {
	for r := range p.all {
		if r.task != nil {
			visit(r.task)
		}
	}
}

// dismissRunners ends the idle runners.
func (p *pool) dismissRunners() {
	for _, r := range p.idle {
		close(r.wake)
	}
	p.idle = nil
}

func (p *pool) isRunning(t *task) (running bool) {
	p.eachRunning(func(other *task) { running = running || other == t })
	return running
}
