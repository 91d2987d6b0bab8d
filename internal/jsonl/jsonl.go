// Package jsonl streams JSON Lines files as people save them: with a byte-order
// mark, CRLF, blank lines, indentation or no last newline. It splits lines and
// leaves parsing them to the caller.
package jsonl

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	readSize   = 512 << 10
	batchLines = 4096
	// lineSlack is room for the white space around a line of the greatest length.
	lineSlack = 1024
)

// ArrayHint is for a file that may be one JSON array, in place of JSON Lines.
const ArrayHint = "if the file is one JSON array, put each element on a line with jq -c '.[]'"

// Line is a line that is not blank, without the white space around it.
type Line struct {
	Number int    // counted from 1, blank lines included
	Data   []byte // the caller's to keep
}

// LineError says why reading stopped. Every line before it has been delivered.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// Batches yields the lines of r in order, in batches of bounded size. A batch is
// what has arrived so far, so no line waits for the next from a slow pipe. The
// sequence ends at the end of r or with one error: a [*LineError], as for a line
// of more than maxLine bytes, or the cause of ctx, even while r blocks.
func Batches(ctx context.Context, r io.Reader, maxLine int) iter.Seq2[[]Line, error] {
	return func(yield func([]Line, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		s := &splitter{source: r, batches: make(chan []Line), stop: ctx.Done()}
		ended := make(chan error, 1)
		go func() { ended <- s.split(maxLine) }()
		for ctx.Err() == nil {
			select {
			case batch := <-s.batches:
				if !yield(batch, nil) {
					return
				}
			case err := <-ended:
				if ctx.Err() != nil {
					continue // the splitter may have dropped lines
				}
				if err != nil {
					yield(nil, err)
				}
				return
			case <-ctx.Done():
			}
		}
		yield(nil, context.Cause(ctx))
	}
}

// A splitter reads one batch ahead of its consumer.
type splitter struct {
	source  io.Reader
	pending []Line
	batches chan []Line
	stop    <-chan struct{}
}

func (s *splitter) split(maxLine int) error {
	defer s.flush()
	tooLong := func(number int) error {
		err := fmt.Errorf("longer than the limit of %d bytes", maxLine)
		if number == 1 {
			err = fmt.Errorf("%w (%s)", err, ArrayHint)
		}
		return &LineError{number, err}
	}
	lines := bufio.NewScanner(Text(bufio.NewReaderSize(s, readSize)))
	lines.Buffer(nil, maxLine+lineSlack)
	number := 1
	// After a failed read the scanner offers the part of a line that it has.
	for ; lines.Scan() && lines.Err() == nil; number++ {
		// Files that were joined with cat have a mark at the start of each part.
		data := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		switch {
		case len(data) == 0:
			continue
		case len(data) > maxLine:
			return tooLong(number)
		case !utf8.Valid(data):
			return &LineError{number, errors.New("not valid UTF-8 (save the file as UTF-8)")}
		}
		s.pending = append(s.pending, Line{number, bytes.Clone(data)})
		if len(s.pending) == batchLines {
			s.flush()
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return tooLong(number)
	case err != nil:
		return &LineError{number, err}
	}
	return nil
}

// Read hands over the pending lines first, because the source may block.
func (s *splitter) Read(p []byte) (int, error) {
	s.flush()
	select {
	case <-s.stop:
		return 0, context.Canceled
	default:
		return s.source.Read(p)
	}
}

func (s *splitter) flush() {
	if len(s.pending) == 0 {
		return
	}
	select {
	case s.batches <- s.pending:
	case <-s.stop:
	}
	s.pending = make([]Line, 0, len(s.pending))
}

// Text returns the contents of a text file as UTF-8, without a byte-order mark.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
