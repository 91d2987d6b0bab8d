package main

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// pipelineSize is how many single-value commands bare Redis is sent at a time.
const pipelineSize = 500

const bareKey = "tasks"

// bareSystem is RPUSH and LPOP alone: the limit, with no encoding and no
// safety. A value is the task's number, padded to the payload's size.
type bareSystem struct {
	*redis.Client
	size int
}

func openBare(addr string, s setup) *bareSystem {
	return &bareSystem{Client: redis.NewClient(&redis.Options{Addr: addr, PoolSize: s.peerPool()}), size: s.payloadSize()}
}

func (b *bareSystem) value(p payload) []byte {
	v := make([]byte, b.size)
	binary.BigEndian.PutUint64(v, uint64(p.Seq))
	return v
}

func (b *bareSystem) enqueue(ctx context.Context, p payload, delay time.Duration) error {
	if delay > 0 {
		return errors.New("a bare list cannot delay")
	}
	return b.RPush(ctx, bareKey, b.value(p)).Err()
}

func (b *bareSystem) enqueueAll(ctx context.Context, batch []payload) error {
	pipe := b.Pipeline()
	for chunk := range slices.Chunk(batch, pipelineSize) {
		for _, p := range chunk {
			pipe.RPush(ctx, bareKey, b.value(p))
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (b *bareSystem) work(ctx context.Context, h handler) error {
	pipe, pops := b.Pipeline(), make([]*redis.StringCmd, pipelineSize)
	for ctx.Err() == nil {
		for i := range pops {
			pops[i] = pipe.LPop(ctx, bareKey)
		}
		_, _ = pipe.Exec(context.WithoutCancel(ctx)) // each command holds its own error
		for _, pop := range pops {
			v, err := pop.Bytes()
			if errors.Is(err, redis.Nil) {
				<-ctx.Done() // it drains a backlog, and nothing follows one
				return nil
			}
			if err == nil {
				err = h(payload{Seq: int(binary.BigEndian.Uint64(v))})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bareSystem) held(ctx context.Context) (counts, error) {
	n, err := b.LLen(ctx, bareKey).Result()
	return counts{live: int(n)}, err
}
