package queue

import "context"

// Memory is how much memory one primary uses, in bytes.
type Memory struct {
	Addr string
	// Limit is the server's maxmemory, or 0 if it has none.
	Used, Limit int64
}

// Memory returns the use of each primary that shows it, which a hosted one may not.
func (c *Client) Memory(ctx context.Context) ([]Memory, error) {
	servers, err := c.store.Servers(ctx)
	var all []Memory
	for _, s := range servers {
		if !s.Hidden {
			all = append(all, Memory{Addr: s.Addr, Used: s.UsedMemory, Limit: s.MaxMemory})
		}
	}
	return all, err
}
