//go:build !unix

package handler

import "errors"

// Exec is refused where there are no process groups to end a command by.
func Exec(string) (Func, error) {
	return nil, errors.New("commands can be run only on Unix systems")
}
