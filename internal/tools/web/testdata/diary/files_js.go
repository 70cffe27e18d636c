package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// sizes returns the length of each file in a folder.
func sizes(dir string) (map[string]int64, error) {
	all := map[string]int64{}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			all[entry.Name()] = info.Size()
		}
	}
	return all, err
}

// scramble changes a folder at random, syncs it, and compares it with a model. If
// onlyCheck is set, the folder must have been scrambled with that seed already.
func scramble(dir string, seed uint64, onlyCheck bool) error {
	noise := rand.NewChaCha8([32]byte{byte(seed)})
	random, model := rand.New(noise), map[string][]byte{}
	var errs []error
	do := func(change func() error) {
		if !onlyCheck {
			errs = append(errs, change())
		}
	}
	withFile := func(path string, change func(*os.File) error) {
		sync := random.IntN(3)
		do(func() error {
			f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
			if err != nil {
				return err
			}
			switch err = change(f); sync {
			case 0:
				return errors.Join(err, f.Sync(), f.Close())
			case 1: // the next changes come while this commit is under way
				go func() { _ = errors.Join(f.Sync(), f.Close()) }()
				return err
			}
			return errors.Join(err, f.Close())
		})
	}
	resize := func(path string, size int) {
		model[path] = append(model[path], make([]byte, max(size-len(model[path]), 0))...)[:size]
	}
	name := func() string { return filepath.Join(dir, fmt.Sprint(random.IntN(4))) }
	do(func() error { return os.Mkdir(dir, 0o700) })
	for step := range 300 {
		path, at := name(), random.IntN(100_000)
		if random.IntN(4) == 0 {
			at &^= 16<<10 - 1 // where a chunk starts
		}
		_, exists := model[path]
		switch n := random.IntN(10); {
		case n < 6:
			data := make([]byte, 1+random.IntN(40_000))
			_, _ = noise.Read(data[:random.IntN(2)*random.IntN(len(data))]) // the rest is zeros
			resize(path, max(at+len(data), len(model[path])))
			copy(model[path][at:], data)
			withFile(path, func(f *os.File) error { _, err := f.WriteAt(data, int64(at)); return err })
		case n < 8:
			resize(path, at)
			withFile(path, func(f *os.File) error { return f.Truncate(int64(at)) })
		case n == 8 && exists:
			to, data := name(), model[path]
			delete(model, path)
			model[to] = data
			do(func() error { return os.Rename(path, to) })
		case exists:
			data := model[path]
			delete(model, path)
			do(func() error { return removeWhileOpen(path, data) })
		}
		if step%10 == 0 {
			do(func() error { return compare(dir, model) })
		}
	}
	for path := range model {
		do(func() error { return syncFile(path) })
	}
	do(func() error { return syncFile(dir) })
	return errors.Join(append(errs, compare(dir, model))...)
}

func syncFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// removeWhileOpen removes a file, which whoever has it open must still be able to read.
func removeWhileOpen(path string, want []byte) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := errors.Join(os.Remove(path), syncFile(filepath.Dir(path))); err != nil {
		return err
	}
	var got bytes.Buffer
	if _, err := got.ReadFrom(f); err != nil || !bytes.Equal(got.Bytes(), want) {
		return errors.Join(err, fmt.Errorf("%s changed when it was removed", path))
	}
	return nil
}

func compare(dir string, model map[string][]byte) error {
	if found, err := sizes(dir); err != nil || len(found) != len(model) {
		return errors.Join(err, fmt.Errorf("%s has the files %v, and should have %d", dir, found, len(model)))
	}
	for path, want := range model {
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			return errors.Join(err, fmt.Errorf("%s is not what was written", path))
		}
	}
	return nil
}
