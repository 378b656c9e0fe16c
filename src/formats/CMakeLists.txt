add_subdirectory(text)
add_subdirectory(hdf5)

rankfold_module(formats PUBLIC rankfold_text rankfold_hdf5)
