! Procedures whose symbols do not give their source names.
module ocean
contains
  subroutine step()
    call inner()
  contains
    subroutine inner()
      print *, 1
    end subroutine
  end subroutine
end module

program model
  use ocean
  call step()
end program
