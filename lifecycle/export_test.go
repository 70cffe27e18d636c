package lifecycle

// ResumeInput lets tests resume a machine without a Recovery.
var ResumeInput = resumeInput
