package store

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// processReplicated runs a command and waits for the replicas. WAIT vouches
// only for its own connection's writes, so both go in one pipeline to the node
// that has the queue.
func (q *Queue) processReplicated(ctx context.Context, cmd once) ([]string, error) {
	config := q.store.config
	node, _ := q.store.client.(*redis.Client)
	cluster, clustered := q.store.client.(*redis.ClusterClient)
	if clustered {
		var err error
		if node, err = cluster.MasterForKey(ctx, q.key("meta")); err != nil {
			return nil, fmt.Errorf("%w: %w", errUnsettled, err)
		}
	}

	pipe := node.WithTimeout(config.ReplicaTimeout + attemptTimeout).Pipeline()
	_ = pipe.Process(ctx, cmd) // only queues it
	wait := pipe.Do(ctx, "wait", config.Replicas, Millis(config.ReplicaTimeout))
	if _, err := pipe.Exec(ctx); err != nil && cmd.Err() != nil {
		if clustered {
			cluster.ReloadState(ctx)
		}
		return nil, cmd.Err()
	}
	have, err := wait.Int()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotReplicated, err)
	}
	if have < config.Replicas {
		return nil, fmt.Errorf("%w: %d of %d confirmed it within %s", ErrNotReplicated, have, config.Replicas, config.ReplicaTimeout)
	}
	return cmd.Val(), nil
}
