package dashboard

import (
	"context"
	"fmt"
	"time"
)

const (
	// Percentages of maxmemory. Use at the limit wavers, so full starts below it.
	nearlyFull, full = 80, 95
	// memoryPatience keeps a silent cluster node from holding up the overview.
	memoryPatience = time.Second
)

// memoryProblems reports each primary that is near its limit. One that has none, or
// does not show it, passes.
func (s *server) memoryProblems(ctx context.Context) (found []problem) {
	ctx, cancel := context.WithTimeout(ctx, memoryPatience)
	defer cancel()
	servers, err := s.queue.Memory(ctx)
	if err != nil {
		return []problem{{Severity: warning, Subject: "Redis", Text: "Its use of memory cannot be read: " + err.Error()}}
	}
	for _, server := range servers {
		if server.Limit == 0 {
			continue
		}
		switch used := 100 * server.Used / server.Limit; {
		case used >= full:
			found = append(found, problem{Severity: critical, Subject: "Redis",
				Text: fmt.Sprintf("%s is full, at %d%% of its memory: raise maxmemory, or purge dead tasks", server.Addr, used)})
		case used >= nearlyFull:
			found = append(found, problem{Severity: warning, Subject: "Redis",
				Text: fmt.Sprintf("%s uses %d%% of its memory, and refuses new tasks at the limit", server.Addr, used)})
		}
	}
	return found
}
