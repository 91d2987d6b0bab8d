package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/reboundq/rebound/internal/connect"
)

// Server is what one primary shows of its settings.
type Server struct {
	Addr string
	// Silent is set for a cluster node that gave no answer. After a failover the
	// old primary stays a member, and must not hold up the rest.
	Silent bool
	// Hidden is set where the server does not show them, as hosted ones may not.
	Hidden                bool
	Version               string
	UsedMemory, MaxMemory int64
	EvictionPolicy        string
	AppendOnly            bool
	// Snapshots is set unless the server shows that it saves none.
	Snapshots bool
}

// Eviction returns an error, with the fix, if the server can evict tasks.
func (s Server) Eviction() error {
	if s.MaxMemory == 0 || !strings.HasPrefix(s.EvictionPolicy, "allkeys-") {
		return nil
	}
	return fmt.Errorf("the Redis at %s can evict tasks: its maxmemory-policy is %s (run CONFIG SET maxmemory-policy noeviction, and put that in its configuration)",
		s.Addr, s.EvictionPolicy)
}

// Servers returns the settings of every primary.
func (s *Store) Servers(ctx context.Context) (servers []Server, err error) {
	err = s.ask(ctx, func() error {
		servers, err = s.readServers(ctx)
		return err
	})
	return servers, err
}

func (s *Store) readServers(ctx context.Context) ([]Server, error) {
	cluster, ok := s.client.(*redis.ClusterClient)
	if !ok {
		server, err := readServer(ctx, s.client)
		return []Server{server}, err
	}
	var (
		mu      sync.Mutex
		servers []Server
		failure error
	)
	err := cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
		server, err := readServer(ctx, node)
		mu.Lock()
		defer mu.Unlock()
		if server.Silent = err != nil; server.Silent {
			failure = err
		}
		servers = append(servers, server)
		return nil
	})
	if !slices.ContainsFunc(servers, func(s Server) bool { return !s.Silent }) {
		return nil, cmp.Or(err, failure)
	}
	slices.SortFunc(servers, func(a, b Server) int { return strings.Compare(a.Addr, b.Addr) })
	return servers, nil
}

func readServer(ctx context.Context, client redis.UniversalClient) (Server, error) {
	server := Server{Addr: connect.Addr(client), Hidden: true}
	info := redis.NewInfoCmd(ctx, "info")
	if err := client.Process(ctx, info); isRefusal(err) {
		return server, nil
	} else if err != nil {
		return server, err
	}
	server.EvictionPolicy = info.Item("Memory", "maxmemory_policy")
	if server.Hidden = server.EvictionPolicy == ""; server.Hidden {
		return server, nil
	}
	server.Version = info.Item("Server", "redis_version")
	server.UsedMemory = integer(info.Item("Memory", "used_memory"))
	server.MaxMemory = integer(info.Item("Memory", "maxmemory"))
	server.AppendOnly = info.Item("Persistence", "aof_enabled") == "1"
	save, shown := client.ConfigGet(ctx, "save").Val()["save"]
	server.Snapshots = !shown || save != ""
	return server, nil
}
