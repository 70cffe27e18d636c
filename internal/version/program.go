package version

import (
	"bytes"
	"encoding/hex"
	"hash/fnv"
	"io"
	"os"
	"runtime"
	"sync"
)

// headSize is how far into an executable its build id is looked for.
const headSize = 32 << 10

// Program returns a digest of the running executable, or "" if that cannot be read,
// as in a browser. Two programs with the same digest have the same code.
var Program = sync.OnceValue(func() string {
	path, _ := os.Executable() // without one, the opening fails
	if runtime.GOOS == "linux" {
		path = "/proc/self/exe" // it outlasts a new build under the same name. Under Wine, it is Wine
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	return digest(file)
})

// digest reads no further than the head if the linker has put a build id there,
// since that id is itself a hash of the whole program.
func digest(program io.Reader) string {
	var head bytes.Buffer
	hash := fnv.New128a()
	_, err := io.Copy(io.MultiWriter(hash, &head), io.LimitReader(program, headSize))
	if err == nil && !hasBuildID(head.Bytes()) {
		_, err = io.Copy(hash, program)
	}
	if err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// hasBuildID looks for the note of an ELF file, and for the string that other formats have.
// The go command's ids have 83 characters. One that was set by hand proves nothing.
func hasBuildID(head []byte) bool {
	_, id, _ := bytes.Cut(head, []byte("\xff Go build ID: \""))
	return bytes.IndexByte(id, '"') == 83 || bytes.Contains(head, []byte("\x53\x00\x00\x00\x04\x00\x00\x00Go\x00\x00"))
}
