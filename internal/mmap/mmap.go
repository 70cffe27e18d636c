//go:build !js

// Package mmap maps files into memory. It is github.com/edsrzf/mmap-go, except in
// a browser, which that package does not serve.
package mmap

import (
	"os"

	"github.com/edsrzf/mmap-go"
)

// MMap is a file's bytes. They must not be touched after Unmap.
type MMap = mmap.MMap

// ForReading maps a whole file.
func ForReading(f *os.File) (MMap, error) { return mmap.Map(f, mmap.RDONLY, 0) }

// ForWriting maps the first n bytes of a file. What is stored there outlives the process.
// Where two maps of one file overlap, only the shorter may be stored to.
func ForWriting(f *os.File, n int) (MMap, error) { return mmap.MapRegion(f, n, mmap.RDWR, 0, 0) }
