package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// codec writes or reads a msgpack map whose keys are small numbers in rising
// order, with zero values left out. A type lists its fields once, in a method
// that serves both ways.
//
// Reading goes field by field and checks each length against the bytes left,
// since a few bad bytes can make a general decoder ask for gigabytes.
type codec struct {
	writing bool
	err     error

	out   bytes.Buffer
	enc   *msgpack.Encoder
	count int // fields written

	source string
	in     strings.Reader
	dec    *msgpack.Decoder
	left   int // fields not yet read
	next   int // the tag of the field under the reader, or 0 at the end
}

var codecs = sync.Pool{New: func() any {
	c := new(codec)
	c.enc, c.dec = msgpack.NewEncoder(&c.out), msgpack.NewDecoder(&c.in)
	return c
}}

func newCodec(writing bool, source string) *codec {
	c := codecs.Get().(*codec)
	c.writing, c.err, c.source = writing, nil, source
	c.out.Reset()
	c.in.Reset(source)
	return c
}

// written ends the use of a writing codec. Writes to a buffer cannot fail.
func (c *codec) written() string {
	defer codecs.Put(c)
	return c.out.String()
}

// read ends the use of a reading codec.
func (c *codec) read() error {
	defer codecs.Put(c)
	if c.in.Len() > 0 {
		c.check(errors.New("bytes after the end"))
	}
	return c.err
}

func (c *codec) check(err error) {
	if err != nil && c.err == nil {
		c.err, c.next = err, 0
	}
}

// open starts a map and returns what close needs.
func (c *codec) open() int {
	if c.writing {
		c.count = 0
		c.check(c.enc.EncodeMapLen(math.MaxUint16)) // close writes the real count
		return c.out.Len() - 2
	}
	c.left = c.length(c.dec.DecodeMapLen())
	c.advance()
	return 0
}

func (c *codec) close(start int) {
	if c.writing {
		binary.BigEndian.PutUint16(c.out.Bytes()[start:], uint16(c.count)) // a few dozen fields
	} else if c.next != 0 {
		c.check(fmt.Errorf("unknown field %d", c.next))
	}
}

func (c *codec) advance() {
	c.next = 0
	if c.left == 0 || c.err != nil {
		return
	}
	c.left--
	tag, err := c.in.ReadByte() // a positive fixint
	if err == nil && (tag == 0 || tag > math.MaxInt8) {
		err = fmt.Errorf("byte %#x where a field should start", tag)
	}
	c.next = int(tag)
	c.check(err)
}

// length checks a count of bytes or items against what is left to read.
func (c *codec) length(n int, err error) int {
	if err == nil && (n < 0 || n > c.in.Len()) {
		err = io.ErrUnexpectedEOF
	}
	if c.check(err); c.err != nil {
		return 0
	}
	return n
}

// at reports whether a field is to be written, or is there to read.
func (c *codec) at(tag int, set bool) bool {
	if c.writing {
		return set
	}
	return c.next == tag
}

func (c *codec) tag(tag int) {
	c.count++
	c.out.WriteByte(byte(tag)) // tags are constants below 128
}

// slice reads a string or bytes without copying them.
func (c *codec) slice() string {
	n := c.length(c.dec.DecodeBytesLen())
	start := len(c.source) - c.in.Len()
	_, _ = c.in.Seek(int64(n), io.SeekCurrent) // within bounds
	return c.source[start : start+n]
}

func (c *codec) text(tag int, value *string) {
	if c.at(tag, *value != "") {
		c.string(tag, value, c.enc.EncodeString)
	}
}

// bytes is text for a string that may hold any bytes.
func (c *codec) bytes(tag int, value *string) {
	if c.at(tag, *value != "") {
		c.string(tag, value, c.encodeBytes)
	}
}

func (c *codec) encodeBytes(value string) error {
	err := c.enc.EncodeBytesLen(len(value))
	c.out.WriteString(value)
	return err
}

func (c *codec) string(tag int, value *string, encode func(string) error) {
	if c.writing {
		c.tag(tag)
		c.check(encode(*value))
		return
	}
	*value = c.slice()
	c.advance()
}

func (c *codec) flag(tag int, value *bool) {
	if c.at(tag, *value) {
		scalar(c, tag, value, c.enc.EncodeBool, c.dec.DecodeBool)
	}
}

func (c *codec) float(tag int, value *float64) {
	if c.at(tag, *value != 0) {
		scalar(c, tag, value, c.enc.EncodeFloat64, c.dec.DecodeFloat64)
	}
}

func (c *codec) int64(tag int, value *int64) {
	if c.at(tag, *value != 0) {
		scalar(c, tag, value, c.enc.EncodeInt, c.dec.DecodeInt64)
	}
}

// int is for a count or size, which is never negative.
func (c *codec) int(tag int, value *int) {
	if !c.at(tag, *value != 0) {
		return
	}
	n := int64(*value)
	scalar(c, tag, &n, c.enc.EncodeInt, c.dec.DecodeInt64)
	switch {
	case c.writing:
	case n < 0 || n > math.MaxInt32:
		c.check(fmt.Errorf("field %d is out of range: %d", tag, n))
	default:
		*value = int(n)
	}
}

func scalar[T bool | int64 | float64](c *codec, tag int, value *T, encode func(T) error, decode func() (T, error)) {
	if c.writing {
		c.tag(tag)
		c.check(encode(*value))
		return
	}
	decoded, err := decode()
	*value = decoded
	c.check(err)
	c.advance()
}

func (c *codec) texts(tag int, value *map[string]string) {
	switch {
	case !c.at(tag, len(*value) > 0):
	case c.writing:
		c.tag(tag)
		c.check(c.enc.EncodeMapLen(len(*value)))
		for _, key := range slices.Sorted(maps.Keys(*value)) {
			c.check(c.enc.EncodeString(key))
			c.check(c.enc.EncodeString((*value)[key]))
		}
	default:
		*value = map[string]string{}
		for n := c.length(c.dec.DecodeMapLen()); n > 0 && c.err == nil; n-- {
			key := c.slice()
			(*value)[key] = c.slice()
		}
		c.advance()
	}
}
