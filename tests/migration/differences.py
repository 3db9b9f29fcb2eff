"""scikit-learn's tests that our classes fail, and why. docs/scikit-learn.md has each difference."""

PRIVATE, WORDING = "it uses scikit-learn's private state", "the message is worded differently"
NEGATIVE = "a negative weight is an error"
CALLABLE = "a callable kernel is called on subsets of the rows"
FREE_INTERCEPT = "the intercept is not penalised: intercept_scaling is None by default"

#: These compare floats bit for bit, so they pass or fail by the processor's rounding.
BY_ROUNDING = {
    "test_custom_kernel_not_array_input[SVR]": "a linear kernel predicts from coef_",
}
EXPECTED_FAILURES = {
    "test_tweak_params": PRIVATE,
    "test_gamma_scale": PRIVATE,
    "test_svc_raises_error_internal_representation": PRIVATE,
    "test_negative_sample_weights_mask_all_samples[*": WORDING,
    "test_negative_weights_svc_leave_just_one_label[*": WORDING,
    "test_svc_nonfinite_params[*": WORDING,
    "test_libsvm_convergence_warnings[*": WORDING,
    "test_timeout[*": WORDING,
    "test_negative_weights_svc_leave_two_labels[partial-mask-label-1-*": NEGATIVE,
    "test_negative_weight_equal_coeffs[partial-mask-label-1-*": NEGATIVE,
    "test_svr_errors": f"{CALLABLE}, and a result of the wrong shape is refused in fit",
    "test_custom_kernel_not_array_input[SVC]": f"{CALLABLE}; this one mirrors its upper triangle",
    "test_bad_input[*": "a model fitted on dense data predicts sparse input",
    "test_n_iter_libsvm[*-4-NuSVC-*": "a nu that leaves no margin is an error; this needs 0.516",
    "test_probability_raises_futurewarning[*": "probability is not deprecated",
    "test_svc_nusvc_probA_probB_deprecated[*": "probability is not deprecated",
    "test_dense_liblinear_intercept_handling": FREE_INTERCEPT,
    "test_sparse_liblinear_intercept_handling": FREE_INTERCEPT,
    "test_linear_svm_convergence_warnings[*": "max_iter counts Newton steps, and two suffice here",
}
