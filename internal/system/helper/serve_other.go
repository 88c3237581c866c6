//go:build !linux

package helper

import (
	"context"
	"errors"
	"io"
)

// Serve runs only in a container.
func Serve(context.Context, io.Reader, io.Writer) error {
	return errors.New("the helper runs only on Linux")
}
