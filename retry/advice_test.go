package retry_test

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/reboundq/rebound/retry"
)

func TestAdviceSurvivesWrappingAndJoining(t *testing.T) {
	t.Parallel()
	permanent, after, snooze := retry.Permanent(io.EOF), retry.After(time.Second, io.EOF), retry.Snooze(time.Minute)
	for name, c := range map[string]struct {
		err  error
		want retry.Advice
	}{
		"nil":             {nil, retry.Advice{}},
		"plain":           {fmt.Errorf("x: %w", io.EOF), retry.Advice{}},
		"permanent":       {fmt.Errorf("x: %w", permanent), retry.Advice{Permanent: true}},
		"after":           {fmt.Errorf("x: %w", after), retry.Advice{Wait: time.Second}},
		"after nil":       {retry.After(time.Second, nil), retry.Advice{Wait: time.Second}},
		"snooze":          {fmt.Errorf("%w: %w", io.EOF, snooze), retry.Advice{Snooze: true, Wait: time.Minute}},
		"negative snooze": {retry.Snooze(-time.Second), retry.Advice{Snooze: true}},
		"outer wins":      {retry.After(time.Second, permanent), retry.Advice{Wait: time.Second}},
		"permanent wins":  {errors.Join(snooze, after, permanent), retry.Advice{Permanent: true}},
		"failure wins":    {errors.Join(after, snooze), retry.Advice{Wait: time.Minute}},
	} {
		if got := retry.Classify(c.err); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAMarkKeepsTheErrorAndItsText(t *testing.T) {
	t.Parallel()
	for _, err := range []error{retry.Permanent(io.EOF), retry.After(time.Second, io.EOF)} {
		if !errors.Is(err, io.EOF) || err.Error() != "EOF" {
			t.Errorf("got %q", err)
		}
	}
	if err := retry.Permanent(nil); err != nil {
		t.Errorf("Permanent(nil) = %v", err)
	}
}
