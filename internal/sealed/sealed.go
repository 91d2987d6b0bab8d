// Package sealed lets Rebound's packages pass internal values through public
// types. A public type embeds a Box under an unexported alias, so the value
// shows in no signature and only code that may import this package can open it.
package sealed

// Box holds one value.
type Box[T any] struct{ value T }

// Seal puts a value in a box.
func Seal[T any](value T) Box[T] { return Box[T]{value} }

func (b Box[T]) open() T { return b.value }

// Open returns the value in a box, or in a type that embeds one.
func Open[T any](box interface{ open() T }) T { return box.open() }

// Toolbox is a second box, for a type whose [Box] is taken. It holds what the type
// does for Rebound's other packages and not for users.
type Toolbox[T any] struct{ value T }

// Lend puts a value in a toolbox.
func Lend[T any](value T) Toolbox[T] { return Toolbox[T]{value} }

func (b Toolbox[T]) tools() T { return b.value }

// Tools returns the value in the toolbox that a type embeds.
func Tools[T any](box interface{ tools() T }) T { return box.tools() }
