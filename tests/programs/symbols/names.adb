--  A procedure of a nested package.
procedure Names is
   package Cart is
      procedure Weigh;
   end Cart;

   package body Cart is
      procedure Weigh is
      begin
         null;
      end Weigh;
   end Cart;
begin
   Cart.Weigh;
end Names;
