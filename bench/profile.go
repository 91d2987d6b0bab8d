package main

import (
	"bytes"
	"errors"
	"os"
	"runtime/pprof"

	"github.com/google/pprof/profile"
)

// A profiler sums the CPU profiles of all timed parts into one file. A nil one
// does nothing.
type profiler struct {
	path    string
	current bytes.Buffer
	parts   []*profile.Profile
}

func (p *profiler) start() error {
	if p == nil {
		return nil
	}
	return pprof.StartCPUProfile(&p.current)
}

func (p *profiler) stop() error {
	if p == nil {
		return nil
	}
	pprof.StopCPUProfile()
	part, err := profile.Parse(&p.current)
	if err != nil {
		return err
	}
	p.parts = append(p.parts, part)
	sum, err := profile.Merge(p.parts)
	if err != nil {
		return err
	}
	f, err := os.Create(p.path)
	if err != nil {
		return err
	}
	return errors.Join(sum.Write(f), f.Close())
}
