package redistest

import (
	"slices"
	"strings"
	"testing"
)

const slotCount = 16384

// Cluster is three primaries that share the slots evenly.
type Cluster struct {
	Nodes []*Server
	t     testing.TB
	// busPort is where the first node listens to the others.
	busPort string
}

// NewCluster returns once every node serves. args go to each of them.
func NewCluster(t testing.TB, args ...string) *Cluster {
	t.Helper()
	const size = 3
	c := &Cluster{t: t}
	for i := range size {
		node := c.startNode(args)
		node.Do("cluster", "set-config-epoch", i+1)
		node.Do("cluster", "addslotsrange", i*slotCount/size, (i+1)*slotCount/size-1)
		c.Nodes = append(c.Nodes, node)
	}
	for _, node := range c.Nodes[1:] {
		c.join(node)
	}
	for _, node := range c.Nodes {
		node.awaitCluster()
	}
	return c
}

func (c *Cluster) startNode(args []string) *Server {
	c.t.Helper()
	busPort := reservePort(c.t)
	if c.busPort == "" {
		c.busPort = busPort
	}
	return Real(c.t, append([]string{
		"--cluster-enabled", "yes", "--cluster-port", busPort, "--cluster-node-timeout", "2000",
		"--cluster-replica-validity-factor", "0", "--cluster-allow-replica-migration", "no",
	}, args...)...)
}

func (c *Cluster) join(node *Server) {
	node.Do("cluster", "meet", loopback, c.Nodes[0].url.Port(), c.busPort)
}

// URL reaches the whole cluster.
func (c *Cluster) URL() string { return "redis+cluster://" + addrs(c.Nodes) }

// Replica adds a replica of primary, and returns when it could take over.
func (c *Cluster) Replica(primary *Server) *Server {
	c.t.Helper()
	replica := c.startNode(nil)
	c.join(replica)
	Eventually(c.t, "the new node to know its primary", func() bool {
		return replica.client.ClusterReplicate(c.t.Context(), primary.nodeID()).Err() == nil
	})
	primary.awaitReplica(replica)
	for _, node := range c.Nodes {
		Eventually(c.t, "every node to know the replica", func() bool {
			replicas, _ := node.client.Do(c.t.Context(), "cluster", "replicas", primary.nodeID()).Slice()
			return len(replicas) > 0
		})
	}
	return replica
}

// Owner is the primary that serves key.
func (c *Cluster) Owner(key string) *Server {
	c.t.Helper()
	i := slices.IndexFunc(c.Nodes, func(node *Server) bool { return node.client.Exists(c.t.Context(), key).Err() == nil })
	if i < 0 {
		c.t.Fatalf("no node serves %q", key)
	}
	return c.Nodes[i]
}

// MoveSlot moves the slot of key to the next node, one key at a time as a
// resharding does. It calls between after each key.
func (c *Cluster) MoveSlot(key string, between func()) {
	c.t.Helper()
	ctx := c.t.Context()
	from := c.Owner(key)
	to := c.Nodes[(slices.Index(c.Nodes, from)+1)%len(c.Nodes)]
	slot := int(from.client.ClusterKeySlot(ctx, key).Val())
	to.Do("cluster", "setslot", slot, "importing", from.nodeID())
	from.Do("cluster", "setslot", slot, "migrating", to.nodeID())
	for {
		keys, err := from.client.ClusterGetKeysInSlot(ctx, slot, 1).Result()
		must(c.t, err)
		if len(keys) == 0 {
			break
		}
		from.Do("migrate", loopback, to.url.Port(), keys[0], 0, Patience.Milliseconds())
		between()
	}
	for _, node := range append([]*Server{to, from}, c.Nodes...) {
		node.Do("cluster", "setslot", slot, "node", to.nodeID())
	}
}

func (s *Server) nodeID() string { return s.client.ClusterMyID(s.t.Context()).Val() }

func (s *Server) awaitCluster() {
	s.t.Helper()
	Eventually(s.t, "the cluster to form", func() bool {
		return strings.Contains(s.client.ClusterInfo(s.t.Context()).Val(), "cluster_state:ok")
	})
}
