package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/reboundq/rebound/internal/escape"
)

// Output writes a command's data, as text or as one JSON object a line. All text
// is escaped. It is buffered, and for one goroutine at a time.
type Output struct {
	buffer  *bufio.Writer
	encoder *json.Encoder
	asJSON  bool
}

// NewOutput returns an Output on w.
func NewOutput(w io.Writer, asJSON bool) *Output {
	buffer := bufio.NewWriterSize(w, 64<<10)
	encoder := json.NewEncoder(escaper{buffer})
	encoder.SetEscapeHTML(false)
	return &Output{buffer: buffer, encoder: encoder, asJSON: asJSON}
}

// Print writes value with --json, and the formatted line without.
func (o *Output) Print(value any, format string, args ...any) error {
	if o.asJSON {
		return o.Object(value)
	}
	o.Linef(format, args...)
	return nil
}

// Object writes value as one line of JSON.
func (o *Output) Object(value any) error { return o.encoder.Encode(value) }

// Linef writes one line of text. A failed write is reported by Flush.
func (o *Output) Linef(format string, args ...any) { o.Line(fmt.Sprintf(format, args...)) }

// Line writes one line of text. A failed write is reported by Flush.
func (o *Output) Line(text string) {
	_, _ = o.buffer.Write(append(escape.Append(o.buffer.AvailableBuffer(), []byte(text), ""), '\n'))
}

// Block writes text of several lines, such as a stack, with indent before each.
func (o *Output) Block(indent, text string) {
	for line := range strings.Lines(text) {
		o.Line(indent + strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
	}
}

// Flush writes what is buffered, and returns the first error of any write.
func (o *Output) Flush() error { return o.buffer.Flush() }

// tablePage is how many rows are aligned together, and so held in memory.
const tablePage = 1000

// Table writes rows in columns, or as JSON objects with --json.
type Table struct {
	out     *Output
	columns *tabwriter.Writer
	header  []string
	rows    int
}

// Table starts a table, which must be closed. Its header appears with its first row.
func (o *Output) Table(header ...string) *Table {
	return &Table{out: o, header: header, columns: tabwriter.NewWriter(o.buffer, 0, 0, 2, ' ', 0)}
}

// Row writes value with --json, and the cells, as [fmt.Sprint] prints them, without.
// A time is written by [Stamp].
func (t *Table) Row(value any, cells ...any) error {
	t.rows++
	if t.out.asJSON {
		return t.out.Object(value)
	}
	if t.rows == 1 && len(t.header) > 0 {
		fmt.Fprintln(t.columns, strings.Join(t.header, "\t"))
	}
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if moment, ok := cell.(time.Time); ok {
			cell = Stamp(moment)
		}
		texts[i] = Escape(fmt.Sprint(cell))
	}
	if _, err := fmt.Fprintln(t.columns, strings.Join(texts, "\t")); err != nil || t.rows%tablePage != 0 {
		return err
	}
	return t.columns.Flush()
}

// Rows returns the number of rows so far.
func (t *Table) Rows() int { return t.rows }

// Close writes the remaining rows.
func (t *Table) Close() error { return t.columns.Flush() }

// Stamp formats a time for people, in the local zone and in a form that [Time] reads.
func Stamp(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

// Shorten cuts s to at most width characters, for a table cell.
func Shorten(s string, width int) string {
	if utf8.RuneCountInString(s) <= width {
		return s
	}
	return fmt.Sprintf("%.*s…", width-1, s)
}

// Count returns "1 task" or "2 tasks".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Notef writes one escaped line to standard error.
func Notef(format string, args ...any) {
	fmt.Fprintln(os.Stderr, Escape(fmt.Sprintf(format, args...)))
}
