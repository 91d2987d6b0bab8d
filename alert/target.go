package alert

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Target is a place that alerts go to. Make one with [Webhook] or [Email].
type Target struct {
	name string
	// id is what workers with the same target have in common in Redis.
	id   string
	send func(context.Context, message) error
}

// String names the target by its host, without any secret.
func (t Target) String() string { return t.name }

func targetID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:6])
}
