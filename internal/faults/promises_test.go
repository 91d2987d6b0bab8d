package faults_test

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/cmdtest"
	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
)

func TestEachPromiseNamesTestsThatExist(t *testing.T) {
	t.Parallel()
	paths, err := cmdtest.Sources()
	must(t, err)
	exists := map[string]bool{}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			for _, found := range regexp.MustCompile(`(?m)^func (\w+)\(`).FindAllStringSubmatch(readFile(t, path), -1) {
				exists[filepath.Base(filepath.Dir(path))+"."+found[1]] = true
			}
		}
	}
	promises := 0
	for section := range strings.SplitSeq(readFile(t, filepath.Join(cmdtest.Root(), "docs", "guarantees.md")), "\n## ") {
		names := regexp.MustCompile(`\w*\.?\b(Test|Fuzz)[A-Z]\w*`).FindAllString(section, -1)
		if strings.HasPrefix(section, strconv.Itoa(promises+1)+". ") && len(names) > 0 {
			promises++
		}
		for _, name := range names {
			if !exists[name] {
				t.Errorf("there is no test %s", name)
			}
		}
	}
	if promises != 16 {
		t.Errorf("promise %d is missing, or names no test", promises+1)
	}
}

func TestACallerThatGivesUpFailsNoOtherInItsCall(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t)
	enqueue := func(ctx context.Context) <-chan error {
		result, task := make(chan error, 1), faults.Planned.Task(s.Number(faults.Plan{}))
		go func() {
			_, err := s.Enqueue(ctx, task)
			result <- err
		}()
		return result
	}
	caught, deliver := proxy.Hold(enqueues)
	ctx, cancel := context.WithCancel(t.Context())
	leader := enqueue(ctx)
	await(t, caught)
	followers := []<-chan error{enqueue(t.Context()), enqueue(t.Context())}
	cancel()
	if err := <-leader; !errors.Is(err, queue.ErrUnknownOutcome) || !errors.Is(err, context.Canceled) {
		t.Errorf("the caller that gave up got %v", err)
	}
	deliver()
	must(t, errors.Join(<-followers[0], <-followers[1]))
	s.Start(faults.Worker{})
	s.FinishOnce()
}

func TestASilentNetworkCostsALiveWorkerNothing(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	s := faults.New(t)
	silent, refusing := redistest.NewProxy(t, s.Server), redistest.NewProxy(t, s.Server)
	s.Add(1, faults.Plan{})
	holder := s.Start(faults.Worker{URL: silent.URL(), Lease: lease, Hang: true})
	holder.Await(faults.Started, 1)
	s.Start(faults.Worker{URL: refusing.URL(), Lease: lease})

	// The other worker is back at once, and the holder only when a try times out.
	refusing.Switch(nil)
	silent.Intercept(func(redistest.Call) redistest.Action {
		<-t.Context().Done()
		return redistest.CutBefore
	})
	time.Sleep(10 * time.Second)
	renewals := countCalls(silent, redistest.Call.IsScript)
	refusing.Switch(s.Server)
	redistest.Eventually(t, "the holder is back", func() bool { return renewals.Load() > 0 })
	holder.Release()
	s.FinishOnce()
}

func TestLargePayloadsMoveInCallsOfBoundedSize(t *testing.T) {
	t.Parallel()
	const size, most = 100 << 10, 12 // tasks of that size in a call of about 1 MiB
	s, proxy := proxied(t)
	var oversized atomic.Int64
	proxy.Intercept(func(c redistest.Call) redistest.Action {
		readsTooMany := c.Name() == "hmget" && strings.HasSuffix(c[1], ":payloads") && len(c)-2 > most
		if readsTooMany || len(strings.Join(c, "")) > most*size {
			oversized.Add(1)
		}
		return redistest.Pass
	})
	s.Add(40, faults.Plan{Padding: strings.Repeat("x", size), Fails: 1})
	if inline := s.Server.Client().HVals(t.Context(), "rebound:{default}:tasks").Val(); len(strings.Join(inline, "")) > size {
		t.Error("the payloads lie in the records, which a claim returns all at once")
	}
	s.Start(faults.Worker{Concurrency: 40})
	if s.FinishOnce(); oversized.Load() > 0 {
		t.Errorf("%d calls were too large", oversized.Load())
	}
}

func TestAFullRedisThatEvictsWhatItMayStillRecoversAndLosesNoTask(t *testing.T) {
	t.Parallel()
	s := faults.On(t, redistest.Real(t, "--maxmemory-policy", "volatile-lru"))
	s.Add(20, faults.Plan{Fails: 1, Padding: padding})
	s.Add(5, faults.Plan{Fails: 99})
	s.Add(5, faults.Plan{}, queue.Delay(time.Second))
	p := s.Start(faults.Worker{Lease: faults.ShortLease, Hang: true})
	p.Await(faults.Started, 10)
	p.Kill()

	s.Server.Do("config", "set", "maxmemory", 1)
	if _, err := s.Offer([]faults.Plan{{}}); !errors.Is(err, queue.ErrFull) {
		t.Errorf("an enqueue on a full Redis: %v", err)
	}
	s.Start(faults.Worker{Lease: faults.ShortLease})
	if v := s.Finish(); v.Done != 25 || v.Dead != 5 || s.Server.InfoInt("evicted_keys") == 0 {
		t.Error("want 25 done, 5 dead, and the receipts evicted")
	}
}

func TestAWorkerNeitherSpinsNorEndsWhileRedisRefusesIt(t *testing.T) {
	t.Parallel()
	for name, commands := range map[string][2][]any{
		"denied": {{"acl", "setuser", "default", "-evalsha", "-eval", "resetchannels"}, {"acl", "setuser", "default", "+@all", "allchannels"}},
		"unsafe": {{"config", "set", "min-replicas-to-write", 1}, {"config", "set", "min-replicas-to-write", 0}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, proxy := proxied(t)
			s.Server.Do(commands[0]...)
			calls, began := countCalls(proxy, func(redistest.Call) bool { return true }), time.Now()
			p := s.Start(faults.Worker{})
			redistest.Eventually(t, "it says why", func() bool { return strings.Contains(p.Log(), "refused by Redis") })
			time.Sleep(time.Second)
			if n, most := calls.Load(), 50+20*int64(time.Since(began).Seconds()); n > most {
				t.Errorf("%d calls in %s", n, time.Since(began))
			}
			s.Server.Do(commands[1]...)
			s.Add(1, faults.Plan{})
			s.FinishOnce()
		})
	}
}
