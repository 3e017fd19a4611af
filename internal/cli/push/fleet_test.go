package push

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"jprof/internal/cli/push/protocol"
	"jprof/internal/cli/push/spool"
	"jprof/internal/cli/target/attach"
	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/pushtest"
)

func TestRootAdoptsOnlyFoldersThatItHasClaimed(t *testing.T) {
	r := newRig(t)
	jvmtest.Need(t, os.Geteuid() == 0, "root")
	const user, deadJVM = 65534, 1 << 30
	server, err := protocol.New(r.config)
	r.check(err)
	newFleet := func() *Fleet { return &Fleet{Pusher: New(server, "", t.Logf), Names: []string{"Shop"}} }
	openTmp := func() *attach.Folder {
		tmp, err := attach.OpenFolder(r.dir)
		r.check(err)
		return tmp
	}
	folders := 0
	newFolder := func() string {
		folders++
		dir := filepath.Join(r.dir, fmt.Sprintf("jprof-%d-%d", deadJVM, folders))
		r.check(errors.Join(os.Mkdir(dir, 0o700), os.Chown(dir, user, user)))
		r.check(os.Chown(pushtest.Periods(t, dir, 1, 10, pushtest.Totals{})[0], user, user))
		return dir
	}
	// claimed gives the claim file of a folder that a pusher has followed.
	claimed := func() string {
		dir, tmp, earlier := newFolder(), openTmp(), newFleet()
		defer tmp.Close()
		defer earlier.closeSources()
		folder, err := tmp.Child(filepath.Base(dir))
		r.check(err)
		_, err = earlier.AddFolder(folder, spool.Options{Remove: true, Private: true, Claim: claim("Shop")})
		r.check(err)
		files, _ := filepath.Glob(dir + "/.*.claim")
		if len(files) != 1 {
			t.Fatalf("the claims are %q", files)
		}
		return files[0]
	}

	genuine := claimed()
	r.check(os.Chown(claimed(), user, user)) // as if the user had written the same text
	r.check(os.Rename(claimed(), filepath.Join(newFolder(), filepath.Base(genuine))))
	r.check(os.Symlink(genuine, filepath.Join(newFolder(), filepath.Base(genuine))))
	ledger := filepath.Join(newFolder(), filepath.Base(genuine[:len(genuine)-len(".claim")]))
	r.check(errors.Join(os.WriteFile(ledger, fmt.Appendf(nil, "claim %q\n", claim("Shop")), 0o644), os.Chown(ledger, user, user)))

	fleet := newFleet()
	defer fleet.closeSources()
	fleet.adopt(openTmp())
	if waiting := fleet.waiting(true); len(waiting) != 1 || filepath.Dir(waiting[0].Path) != filepath.Dir(genuine) {
		t.Errorf("it would send %d periods", len(waiting))
	}
}
