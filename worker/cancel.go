package worker

import "slices"

// cancelTasks stops those of a feed's tasks that an operator has cancelled. One
// that has not started is handed back, and Redis ends it.
func (p *pool) cancelTasks(f *feed, refs []string) {
	if len(refs) == 0 {
		return
	}
	cancelled := make(map[string]bool, len(refs))
	for _, ref := range refs {
		cancelled[ref] = true
	}
	p.eachRunning(func(t *task) {
		if cancelled[t.Ref] {
			_ = t.ctx.cancel(ErrCancelled) // an earlier cause stands
		}
	})
	drop := func(t *task) bool {
		if cancelled[t.Ref] {
			p.handBack(t)
		}
		return cancelled[t.Ref]
	}
	p.weed(f, drop)
	p.suspects = slices.DeleteFunc(p.suspects, drop)
}
