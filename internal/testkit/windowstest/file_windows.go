package windowstest

import (
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"
)

// Sharing is what a program that reads a file lets others do meanwhile.
type Sharing uint32

// From the most to the least obliging.
const (
	Everything Sharing = NoRenames | windows.FILE_SHARE_DELETE // as most scanners do
	NoRenames  Sharing = OnlyReads | windows.FILE_SHARE_WRITE  // as Go, C and Python do
	OnlyReads  Sharing = windows.FILE_SHARE_READ               // as .NET does
	Nothing    Sharing = 0
)

// Hold keeps a file open until release is called, or the test ends. Windows treats
// the holder's own process like any other.
func Hold(t testing.TB, path string, sharing Sharing) (release func()) {
	t.Helper()
	handle, err := windows.CreateFile(windows.StringToUTF16Ptr(path), windows.GENERIC_READ, uint32(sharing), nil, windows.OPEN_EXISTING, 0, 0)
	require.NoError(t, err, path)
	release = sync.OnceFunc(func() { _ = windows.CloseHandle(handle) }) // nothing was written
	t.Cleanup(release)
	return release
}

// Strangers returns who has access to a file or folder, other than this user and the system.
func Strangers(t testing.TB, path string) (accounts []string) {
	t.Helper()
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	require.NoError(t, err)
	security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	require.NoError(t, err)
	list, _, err := security.DACL()
	require.NoError(t, err)
	require.NotNil(t, list, "%s is open to all", path)
	for i := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		require.NoError(t, windows.GetAce(list, i, &entry))
		who := (*windows.SID)(unsafe.Pointer(&entry.SidStart))
		if entry.Header.AceType == windows.ACCESS_ALLOWED_ACE_TYPE && !who.Equals(user.User.Sid) && !who.IsWellKnown(windows.WinLocalSystemSid) {
			accounts = append(accounts, who.String())
		}
	}
	return accounts
}
