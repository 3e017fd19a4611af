package secret

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A token is fit for a header, and no error shows it.
func FuzzToken(f *testing.F) {
	for _, text := range []string{"s3cret", "\ufeff s3cret\r\n", "\xff\xfes\x003\x00c\x00r\x00e\x00t\x00\n\x00", "s3cret\nmore", " \n"} {
		f.Add(text)
	}
	file := filepath.Join(f.TempDir(), "token")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		token, err := Source{File: file}.Read()
		if err != nil && strings.Contains(err.Error(), "s3cret") || err == nil && (token == "" || strings.ContainsAny(token, "\r\n\x00")) {
			t.Errorf("got %q, %v", token, err)
		}
	})
}
