package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sys/unix"
)

// delayTraffic points the trial's clients at a delaying proxy. The proxy is a
// process of its own, so that it is not charged to the system under test.
func (t *trial) delayTraffic(roundTrip time.Duration) error {
	proxy, err := t.spawn(orders{Addr: t.addr, RoundTrip: roundTrip})
	if err != nil {
		return err
	}
	addr, measured, _ := strings.Cut(proxy.greeting, " ")
	t.addr, t.note = addr, "PING "+measured+" ms. "
	return nil
}

// A delayLine holds every request for the same time, whatever else is in
// flight, as a long wire does. Replies pass at once.
type delayLine struct {
	delay   atomic.Int64
	packets chan packet
}

type packet struct {
	to   net.Conn
	data []byte // nil closes the connection
	due  time.Time
}

// runProxy serves until ctx ends. It first shortens its delay by its own
// overhead, then prints its address and the round trip that a PING now takes.
func runProxy(ctx context.Context, upstream string, roundTrip time.Duration) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	line := &delayLine{packets: make(chan packet, 4096)}
	line.delay.Store(int64(roundTrip))
	go line.deliver()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go line.carry(ctx, client, upstream)
		}
	}()

	addr := listener.Addr().String()
	measured, err := medianPing(ctx, addr)
	if err != nil {
		return err
	}
	line.delay.Store(int64(max(roundTrip/2, 2*roundTrip-measured)))
	if measured, err = medianPing(ctx, addr); err != nil {
		return err
	}
	fmt.Println(addr, figure(inMilliseconds(measured)))
	<-ctx.Done()
	return nil
}

func (l *delayLine) carry(ctx context.Context, client net.Conn, upstream string) {
	server, err := new(net.Dialer).DialContext(ctx, "tcp", upstream)
	if err != nil {
		_ = client.Close()
		return
	}
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	buffer := make([]byte, 256<<10)
	for {
		n, err := client.Read(buffer)
		if err != nil {
			l.packets <- packet{to: server}
			return
		}
		l.packets <- packet{server, bytes.Clone(buffer[:n]), time.Now().Add(time.Duration(l.delay.Load()))}
	}
}

func (l *delayLine) deliver() {
	for p := range l.packets {
		// An idle Go program rounds its timers up to a millisecond, which
		// would double the delay. The kernel's are exact to microseconds.
		for wait := time.Until(p.due); wait > 0; wait = time.Until(p.due) {
			timeout := unix.NsecToTimeval(int64(wait))
			_, _ = unix.Select(0, nil, nil, nil, &timeout)
		}
		if _, err := p.to.Write(p.data); err != nil || p.data == nil {
			_ = p.to.Close()
		}
	}
}

func medianPing(ctx context.Context, addr string) (time.Duration, error) {
	client := redis.NewClient(&redis.Options{Addr: addr})
	defer client.Close()
	samples := make([]time.Duration, 51)
	for i := range samples {
		began := time.Now()
		if err := client.Ping(ctx).Err(); err != nil {
			return 0, err
		}
		samples[i] = time.Since(began)
	}
	return percentile(samples, 50), nil
}
