package jsonl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func readAll(ctx context.Context, r io.Reader, maxLine int) (lines []string, err error) {
	for batch, err := range Batches(ctx, r, maxLine) {
		if err != nil {
			return lines, err
		}
		for _, line := range batch {
			lines = append(lines, fmt.Sprintf("%d:%s", line.Number, line.Data))
		}
	}
	return lines, nil
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var want, saved []string
		for i, data := range rapid.SliceOf(rapid.SampledFrom([]string{"", "1", `{"a": "é😀"}`})).Draw(t, "lines") {
			pad := rapid.SampledFrom([]string{"", "  ", "\t"}).Draw(t, "padding")
			saved = append(saved, pad+data+pad)
			if data != "" {
				want = append(want, fmt.Sprintf("%d:%s", i+1, data))
			}
		}
		newline := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline")
		text := strings.Join(saved, newline) + strings.Repeat(newline, rapid.IntRange(0, 2).Draw(t, "end"))
		switch rapid.IntRange(0, 2).Draw(t, "encoding") {
		case 1:
			text = "\ufeff" + text
		case 2:
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		}
		got, err := readAll(context.Background(), iotest.OneByteReader(strings.NewReader(text)), 100)
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestReadingStopsAtABadLineAndNamesIt(t *testing.T) {
	t.Parallel()
	for want, rest := range map[string]io.Reader{
		"line 3: longer than the limit of 8 bytes":         strings.NewReader("123456789\n4\n"),
		"line 4: longer than the limit of 8 bytes":         strings.NewReader("\n" + strings.Repeat("x", 1<<20)),
		"line 3: not valid UTF-8 (save the file as UTF-8)": strings.NewReader("\"caf\xe9\"\n4\n"),
		"line 3: disk failed":                              io.MultiReader(strings.NewReader("12"), iotest.ErrReader(errors.New("disk failed"))),
	} {
		got, err := readAll(t.Context(), io.MultiReader(strings.NewReader("12345678\r\n2\n"), rest), 8)
		if err == nil || err.Error() != want || !slices.Equal(got, []string{"1:12345678", "2:2"}) {
			t.Errorf("got %q, %v; want two lines and %q", got, err, want)
		}
	}
}

func TestALineDoesNotWaitForTheNextAndCancellingDoesNotWaitForInput(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, w := io.Pipe()
	defer w.Close()
	go io.WriteString(w, "{}\n{\"half") //nolint:errcheck // a failed write shows as a missing line
	var got []string
	for batch, err := range Batches(ctx, r, 100) {
		got = append(got, fmt.Sprint(len(batch), err))
		cancel()
	}
	if want := []string{"1 <nil>", "0 context canceled"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
