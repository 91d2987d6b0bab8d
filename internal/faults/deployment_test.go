package faults_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reboundq/rebound/internal/cmdtest"
	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
)

const password = "hunter2/#@?"

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// leastACL returns the rules that the manual gives: for any server, and then
// those that a cluster needs as well.
func leastACL(t *testing.T) (rules, clusterRules []string) {
	t.Helper()
	manual := readFile(t, filepath.Join(cmdtest.Root(), "docs", "deployment.md"))
	found := regexp.MustCompile(`(?s)ACL SETUSER rebound on >PASSWORD (.*?)\n` + "```" + `.*?A cluster also needs ` + "`(.*?)`").FindStringSubmatch(manual)
	if found == nil {
		t.Fatal("the manual has no ACL")
	}
	return strings.Fields(found[1]), strings.Fields(found[2])
}

// deployments each start their servers, and return the flags that reach them.
var deployments = map[string]func(t *testing.T) []string{
	"the least ACL": func(t *testing.T) []string {
		s := redistest.Real(t)
		rules, _ := leastACL(t)
		t.Cleanup(func() { refusedOnly(t, s, "info") })
		return []string{"--redis", s.User("rebound", password, rules...) + "/1"}
	},
	"hosted: TLS, database 3, no channels": func(t *testing.T) []string {
		s := redistest.TLS(t, redistest.NewCertificates(t))
		rules, _ := leastACL(t)
		url := s.User("rebound", password, append(rules, "resetchannels")...)
		t.Cleanup(func() {
			if s.Info("db3") == "" || s.Info("db0") != "" {
				t.Error("the data is not in database 3")
			}
		})
		return []string{"--redis", strings.Replace(url, "?tls", "/3?tls", 1)}
	},
	"a unix socket and a prefix": func(t *testing.T) []string {
		s, url := redistest.Socket(t)
		t.Cleanup(func() {
			if all, ours := s.Client().Keys(context.Background(), "*").Val(), s.Client().Keys(context.Background(), "shop:*").Val(); len(all) != len(ours) {
				t.Errorf("some keys lack the prefix: %q", all)
			}
		})
		return []string{"--redis", url, "--prefix", "shop"}
	},
	"sentinels": func(t *testing.T) []string { return []string{"--redis", redistest.Sentinels(t).URL()} },
	"a cluster with the least ACL": func(t *testing.T) []string {
		cluster := redistest.NewCluster(t)
		rules, more := leastACL(t)
		var url string
		for _, node := range cluster.Nodes {
			url = node.User("rebound", password, append(rules, more...)...)
			t.Cleanup(func() { refusedOnly(t, node, "info") })
		}
		return []string{"--redis", strings.Replace(url, "redis:", "redis+cluster:", 1)}
	},
	"a sentinel over TLS": func(t *testing.T) []string {
		certs := redistest.NewCertificates(t)
		return []string{"--redis", redistest.TLSSentinel(t, certs, redistest.TLS(t, certs))}
	},
	"a cluster over TLS": func(t *testing.T) []string {
		return []string{"--redis", redistest.TLSCluster(t, redistest.NewCertificates(t))}
	},
}

// refusedOnly fails the test if the ACL has refused any other command, key or channel.
func refusedOnly(t *testing.T, s *redistest.Server, command string) {
	log, err := s.Client().ACLLog(context.Background(), 100).Result()
	must(t, err)
	for _, entry := range log {
		if entry.Object != command {
			t.Errorf("the ACL refused %s %s", entry.Reason, entry.Object)
		}
	}
}

func TestEveryCommandWorksOnEveryDeploymentWithTheSameFlags(t *testing.T) {
	t.Parallel()
	for name, deploy := range deployments {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmdtest.Build(t, "./cmd/...")
			flags, dir := deploy(t), t.TempDir()
			run := func(want, name string, args ...string) bool {
				t.Helper()
				output, err := cmdtest.Command(t, flags[1], name, append(args, flags...)...).CombinedOutput()
				if err != nil || strings.Contains(string(output), "hunter2") {
					t.Fatalf("%s %q: %v\n%s", name, args, err, output)
				}
				return regexp.MustCompile(want).Match(output)
			}
			expect := func(want, name string, args ...string) {
				t.Helper()
				redistest.Eventually(t, fmt.Sprintf("%s %q prints %s", name, args, want), func() bool { return run(want, name, args...) })
			}

			var log strings.Builder
			w := cmdtest.Command(t, flags[1], "worker", append([]string{"--exec", "job=grep -q mended", "--queue", "default", "--queue", "other"}, flags...)...)
			w.Stderr, w.Dir = &log, dir
			must(t, w.Start())
			run("", "enqueue", "job", `"broken"`, "--id", "one", "--max-retries", "1", "--initial", "1ms", "--delay", "1ms")
			expect(`"reason":"exhausted"`, "dlq", "list", "--json")
			expect("dead", "rebound", "task", "one")
			run("", "dlq", "edit", "one", "--payload", `"mended"`)
			run("", "dlq", "replay", "one", "--to-queue", "other")
			expect(`"queue":"other".*"succeeded":1`, "rebound", "stats", "--json")
			expect("exactly one state", "rebound", "doctor")
			must(t, w.Process.Signal(os.Interrupt))
			if err := w.Wait(); err != nil || strings.Contains(log.String(), "hunter2") ||
				strings.Contains(log.String(), "polls") != strings.Contains(name, "no channels") {
				t.Errorf("worker: %v\n%s", err, &log)
			}
		})
	}
}

func TestTheLeastACLAllowsEveryCommandOfEveryScript(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	rules, _ := leastACL(t)
	var allowed []string
	for _, rule := range rules {
		if category, ok := strings.CutPrefix(rule, "+@"); ok {
			commands, err := s.Client().Do(t.Context(), "acl", "cat", category).StringSlice()
			must(t, err)
			allowed = append(allowed, commands...)
		} else if command, ok := strings.CutPrefix(rule, "+"); ok {
			allowed = append(allowed, command)
		}
	}
	paths, err := cmdtest.Sources()
	must(t, err)
	seen := 0
	for _, path := range paths {
		if filepath.Ext(path) != ".lua" || !strings.Contains(path, filepath.Join("internal", "store")) {
			continue
		}
		for _, call := range regexp.MustCompile(`(?:call|variadic)\('([A-Z]+)'`).FindAllStringSubmatch(readFile(t, path), -1) {
			if seen++; !slices.Contains(allowed, strings.ToLower(call[1])) {
				t.Errorf("%s calls %s, which the manual's ACL does not allow", filepath.Base(path), call[1])
			}
		}
	}
	if seen == 0 {
		t.Error("found no command in any script")
	}
}

func TestTwoPrefixesShareAServerAndNothingElse(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	shop, blog := faults.At(t, server.URL(), "shop"), faults.At(t, server.URL(), "shop:blog")
	shop.Add(1, faults.Plan{}, queue.ID("same"))
	blog.Add(1, faults.Plan{}, queue.ID("same"))
	shop.Start(faults.Worker{})
	shop.FinishOnce()
	blog.Await("same", queue.Ready)
	blog.Start(faults.Worker{})
	blog.FinishOnce()
}
