# Every command of the sample configuration. It notes that it was started, then
# does what a test has put in PHASE.sh, if anything.
phase=$1
shift
echo "$phase $COUNTERSIGN_REQUEST_ID $*" >>journal
if [ -f "$phase.sh" ]; then . "./$phase.sh"; else echo "$phase of $*"; fi
