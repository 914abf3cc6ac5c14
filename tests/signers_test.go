package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestBothReadersOfTheSignersFileWarnOfAMisplacedOption(t *testing.T) {
	t.Parallel()
	const warning = "of the signers file has an option after its key"
	sample, err := filepath.Abs("../internal/audit/testdata/second-release")
	check(t, err)
	listed, err := os.ReadFile(filepath.Join(sample, "allowed_signers"))
	check(t, err)
	s := executorHost(t, releasedExecutorConfig, strings.TrimSuffix(string(listed)+signersOf(ann), "\n")+` valid-before="20200101Z"`)
	wantText(t, printed(s.startExecutor().log()), warning)

	out, err := exec.Command(s.program, "audit", "verify", "--signers", filepath.Join(s.dir, "allowed_signers"),
		"--file", filepath.Join(sample, "export.jsonl"), "--public-key", filepath.Join(sample, "key.pub")).CombinedOutput()
	wantText(t, printed(out), warning, "Verified")
	check(t, err)
}
